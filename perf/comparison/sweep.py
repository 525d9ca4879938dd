"""Looks for cliffs in goodput, over every size of message from 1 B to 64 MiB."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from .bench import Bench, Layout, Pollux
from .rows import MIB, raw_bulk

LARGEST = 64 * MIB
# Of the power of two below: for the next power, and for any other size.
POWER_BOUND = 0.90
ODD_BOUND = 0.45
# The first power of two that needs several frames, and so is placed and not lent.
FIRST_PLACED = 2048
# Around the end of one frame, and of two.
FRAME_EDGES = (1400, 1450, 1473, 2900, 2950)
REPEATS = 3


@dataclass(frozen=True)
class Step:
    size: int
    goodput_gbps: float
    # To the power of two below.
    ratio: float | None
    verdict: str


def is_power(size: int) -> bool:
    return size.bit_count() == 1


def power_below(size: int) -> int:
    return 1 << ((size - 1).bit_length() - 1)


def bound(size: int) -> float:
    return POWER_BOUND if is_power(size) else ODD_BOUND


def all_sizes() -> list[int]:
    """Each power of two, and in turn what is just over it, half as much again, or just under."""
    powers = [1 << exponent for exponent in range(LARGEST.bit_length())]
    odd = [(p + 1, p + p // 2 + 1, 2 * p - 1)[i % 3] for i, p in enumerate(powers[1:-1])]
    return sorted({*powers, *odd, *FRAME_EDGES})


def goodputs(bench: Bench, sizes: list[int]) -> list[float]:
    """All in one pair of processes."""
    probe = Pollux(Layout.PAIR, "--test stream --sizes " + ",".join(map(str, sizes)))
    return [figures["goodput_gbps"] for figures in bench.run_series(probe, len(sizes))]


def floor_ratio(bench: Bench, size: int) -> float:
    """What the caches alone make of this step."""
    below, above = (bench.run(raw_bulk(each))["goodput_gbps"] for each in (size // 2, size))
    return above / below


def judge(bench: Bench, size: int, ratio: float) -> str:
    if ratio >= bound(size):
        return "met"
    if size == FIRST_PLACED:
        return "lent to placed"
    if is_power(size) and size >= MIB and ratio >= POWER_BOUND * floor_ratio(bench, size):
        return "the floor falls too"
    return "CLIFF"


def repeat_pairs(bench: Bench, sizes: list[int]) -> dict[int, float]:
    """The median ratio of each size to its power of two, measured side by side."""
    if not sizes:
        return {}
    turns = [size for _ in range(REPEATS) for size in sizes]
    found = goodputs(bench, [each for size in turns for each in (power_below(size), size)])
    ratios = [above / below for below, above in zip(found[::2], found[1::2])]
    return {size: median(ratios[i :: len(sizes)]) for i, size in enumerate(sizes)}


def sweep(bench: Bench) -> Iterator[Step]:
    sizes = all_sizes()
    found = dict(zip(sizes, goodputs(bench, sizes)))
    ratios = {size: found[size] / found[power_below(size)] for size in sizes[1:]}
    ratios |= repeat_pairs(bench, [size for size, ratio in ratios.items() if ratio < bound(size)])
    yield Step(sizes[0], found[sizes[0]], None, "")
    for size, ratio in ratios.items():
        yield Step(size, found[size], ratio, judge(bench, size, ratio))
