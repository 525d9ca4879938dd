"""Measures the round trip and the goodput by size, and draws them as SVG."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .bench import Bench, Floor
from .error import BenchError
from .matrix import LARGEST_IN_A_FRAME, P99, pair, raw_ping, raw_stream
from .method import state_of
from .rows import GOODPUT, KIB, MIB, ROUND_TRIP, Quantity, State

ATTEMPTS = 3
WIDTH, HEIGHT = 720, 380
LEFT, RIGHT, TOP, BOTTOM = 60, 690, 40, 330
COLOURS = ("#777777", "#0072b2", "#d55e00")

Line = dict[int, float]


@dataclass(frozen=True)
class Plot:
    file: str
    title: str
    test: str
    sizes: list[int]
    # The lines of Pollux. The raw port's has the first one's quantity.
    quantities: dict[str, Quantity]
    floor: Callable[[int], Floor]
    largest_raw: int


PLOTS = (
    Plot(
        "latency.svg", "Round trip in µs", "latency",
        [1, 32, 256, KIB, LARGEST_IN_A_FRAME, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB],
        {"Pollux, median": ROUND_TRIP, "Pollux, p99": P99}, raw_ping, LARGEST_IN_A_FRAME,
    ),
    Plot(
        "goodput.svg", "Goodput of a stream in Gb/s", "stream",
        [4**power for power in range(2, 14)], {"Pollux": GOODPUT}, raw_stream, 64 * MIB,
    ),
)


def measure_point(bench: Bench, plot: Plot, size: int) -> dict[str, float]:
    point: dict[str, float] = {}
    if size <= plot.largest_raw:
        point["Raw port"] = next(iter(plot.quantities.values())).read(bench.run(plot.floor(size)))
    figures = bench.run(pair(f"--test {plot.test} --size {size}"))
    return point | {label: quantity.read(figures) for label, quantity in plot.quantities.items()}


def measure(bench: Bench, plot: Plot) -> tuple[str, dict[str, Line]]:
    """The first state in which every size has been caught, and the lines."""
    points: dict[State, dict[int, dict[str, float]]] = {state: {} for state in State}
    state = state_of(bench, bench.run(raw_ping(0)))
    for _ in range(ATTEMPTS * len(plot.sizes)):
        size = next(size for size in plot.sizes if size not in points[state])
        point = measure_point(bench, plot, size)
        before, state = state, state_of(bench, bench.run(raw_ping(0)))
        if state is not before:
            continue
        points[state][size] = point
        if len(points[state]) == len(plot.sizes):
            lines: dict[str, Line] = {}
            for each in plot.sizes:
                for label, value in points[state][each].items():
                    lines.setdefault(label, {})[each] = value
            return state.value, lines
    raise BenchError(f"the machine kept changing its state during {plot.file}: try again")


def size_label(size: int) -> str:
    unit, name = (MIB, "MiB") if size >= MIB else (KIB, "KiB") if size >= KIB else (1, "B")
    return f"{size // unit} {name}"


def draw(title: str, lines: dict[str, Line]) -> str:
    """Both axes are logarithmic."""
    sizes = [size for line in lines.values() for size in line]
    values = [value for line in lines.values() for value in line.values()]
    rungs = [digit * 10.0**power for power in range(-4, 8) for digit in (1, 2, 5)]
    low = max(rung for rung in rungs if rung <= min(values))
    high = min(rung for rung in rungs if rung > max(values))

    def x(size: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(size / min(sizes), max(sizes) / min(sizes))

    def y(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * math.log(value / low, high / low)

    def text(left: float, top: float, words: str, anchor: str, fill: str = "#222222") -> str:
        place = f'x="{left:.1f}" y="{top:.1f}" text-anchor="{anchor}"'
        return f'<text {place} fill="{fill}">{words}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, TOP - 16, title, "start"),
        text((LEFT + RIGHT) / 2, HEIGHT - 10, "Message size", "middle"),
    ]
    for rung in (rung for rung in rungs if low <= rung <= high):
        parts.append(f'<path d="M{LEFT} {y(rung):.1f}H{RIGHT}" stroke="#dddddd"/>')
        parts.append(text(LEFT - 8, y(rung) + 4, f"{rung:g}", "end"))
    for size in (4**power for power in range(16) if min(sizes) <= 4**power <= max(sizes)):
        parts.append(f'<path d="M{x(size):.1f} {TOP}V{BOTTOM}" stroke="#dddddd"/>')
        parts.append(text(x(size), BOTTOM + 18, size_label(size), "middle"))
    for index, ((label, line), colour) in enumerate(zip(lines.items(), COLOURS)):
        points = [(round(x(size), 1), round(y(value), 1)) for size, value in line.items()]
        path = " ".join(f"{left},{top}" for left, top in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{left}" cy="{top}" r="3" fill="{colour}"/>' for left, top in points]
        parts.append(text(RIGHT - 10, BOTTOM - 18 * (len(lines) - index), label, "end", colour))
    return "\n".join([*parts, "</svg>\n"])


def write(bench: Bench, plot: Plot, folder: Path) -> Path:
    state, lines = measure(bench, plot)
    path = folder / plot.file
    try:
        path.write_text(draw(f"{plot.title}, on memif in the {state} state", lines), "utf-8")
    except OSError as error:
        raise BenchError(f"cannot write {path}: {error.strerror}") from error
    return path
