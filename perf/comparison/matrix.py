"""Varies one thing at a time from a base case, and ranks the gaps against the raw port.

The base is mode ordered, C++, inline progress, 32 B or 1 MiB, one peer, and memif.
"""

from collections.abc import Iterator
from dataclasses import replace

from .bench import Bench, Floor, Layout, Mpi, Pollux, Port, Scenario
from .method import Outcome, compare
from .rows import (
    BY_NAME, GOODPUT, KIB, LATENCY, MIB, MODES, PING_PONG, RATE, RAW_FRAMES, RAW_PING, ROUND_TRIP,
    STREAM, Quantity, Row, large, raw_bulk,
)

RAW_HEADER = 64
LARGEST_IN_A_FRAME = 1400
BULK_STREAM = f"--test stream --size {MIB}"

P99 = Quantity("us", lambda figures: figures["rtt_p99_us"], lower_is_better=True)
P999 = Quantity("us", lambda figures: figures["rtt_p999_us"], lower_is_better=True)
LAUNCH = Quantity("ms", lambda figures: figures["launch_us"] / 1e3, lower_is_better=True)


def existing(*names: str) -> list[Row]:
    return [BY_NAME[name] for name in names]


def pair(options: str) -> Pollux:
    return Pollux(Layout.PAIR, options)


def raw_ping(size: int) -> Floor:
    return replace(RAW_PING, frame=size + RAW_HEADER)


def raw_stream(size: int) -> Floor:
    """A frame for each message that fits one, and otherwise full frames."""
    if size > LARGEST_IN_A_FRAME:
        return raw_bulk(size)
    return replace(RAW_FRAMES, frame=size + RAW_HEADER)


def three_measures(name: str, subject: Pollux) -> list[Row]:
    return [
        Row(
            f"{name}-{measure}", f"{name}: {title}", quantity,
            replace(subject, options=options), replace(floor, port=subject.port),
        )
        for measure, title, quantity, options, floor in (
            ("round-trip", "round trip", ROUND_TRIP, LATENCY, RAW_PING),
            ("stream", "32 B stream", RATE, STREAM, RAW_FRAMES),
            ("goodput", "1 MiB", GOODPUT, BULK_STREAM, raw_bulk(MIB)),
        )
    ]


def scenario(name: str, title: str, quantity: Quantity, options: str, floor: Floor | None) -> Row:
    return Row(name, title, quantity, Scenario(f"--scenario {options}"), floor)


AXES = {
    "base": existing("round-trip", "exchanges", "stream", "goodput-1m"),
    "mode": [
        *(row for row in MODES if not row.name.startswith("ordered")),
        *(
            Row(f"{mode}-goodput", f"{mode}: 1 MiB", GOODPUT, large(MIB, f"--mode {mode}"),
                raw_bulk(MIB))
            for mode in ("at-least-once", "unordered")
        ),
    ],
    "operation": [
        *existing("put", "get"),
        *(
            Row(f"{test}-round-trip", f"{test}: round trip", ROUND_TRIP,
                pair(f"--test {test} --size 32 --window 1"), RAW_PING)
            for test in ("put", "get", "fetch-add")
        ),
        *(
            Row(f"{test}-rate", f"{test}: 128 in flight", RATE,
                pair(f"--test {test} --size 32 --window 128"), RAW_FRAMES)
            for test in ("put", "get", "fetch-add")
        ),
        Row("multicast-stream", "group of two: 32 B stream", RATE,
            pair("--test multicast --size 32"), RAW_FRAMES),
        Row("multicast-goodput", "group of two: 1 MiB", GOODPUT,
            pair(f"--test multicast --size {MIB}"), raw_bulk(MIB)),
    ],
    "mpi": [
        Row("mpi-round-trip", "MPI: round trip", ROUND_TRIP, Mpi(32), RAW_PING),
        Row("mpi-ping-pong", "MPI: 1 MiB, one in flight", PING_PONG, Mpi(MIB), raw_bulk(MIB, 1)),
    ],
    "progress": [
        row
        for layout in (Layout.LOOP, Layout.ATTACHED, Layout.CROWDED)
        for row in three_measures(layout.name.lower(), Pollux(layout, ""))
    ],
    "size": [
        *(
            Row(f"round-trip-{size}", f"round trip, {size} B", ROUND_TRIP,
                pair(f"--test latency --size {size}"), raw_ping(size))
            for size in (0, 333, LARGEST_IN_A_FRAME)
        ),
        *(
            Row(f"stream-{size}", f"stream, {size} B",
                GOODPUT if size > LARGEST_IN_A_FRAME else RATE, large(size), raw_stream(size))
            for size in (0, 333, 777, 1473, 4097, 16 * KIB, 100_003, 8 * MIB + 1, 64 * MIB)
        ),
    ],
    "peers": [
        *existing("endpoints"),
        *(
            scenario(f"peers-{peers}", f"32 B exchanges, peers: {peers}", RATE,
                     f"peers --peers {peers}", RAW_FRAMES)
            for peers in (1, 256, 10_000)
        ),
    ],
    "port": [
        row
        for port in (Port.AF_PACKET, Port.AF_XDP)
        for row in three_measures(port.name.lower(), Pollux(Layout.PAIR, "", port=port))
    ],
    "start": [
        scenario("launch", "start-up: launch a node", LAUNCH, "start-up", None),
        scenario("first-answer", "start-up: then a first answer", ROUND_TRIP, "start-up", None),
        scenario("open", "open an endpoint", ROUND_TRIP, "open", None),
        scenario("first-message", "an endpoint's first exchange", ROUND_TRIP, "first-message",
                 RAW_PING),
        scenario("join", "join a group", ROUND_TRIP, "join", RAW_PING),
    ],
    "traffic": [
        scenario("mixed", "mixed sizes, 1 B to 64 KiB", GOODPUT, f"mixed --size {64 * KIB}",
                 raw_bulk(MIB)),
        scenario("both-ways", "both ways, 32 B: the sum", RATE, "both-ways", RAW_FRAMES),
        scenario("both-ways-1m", "both ways, 1 MiB: the sum", GOODPUT, f"both-ways --size {MIB}",
                 raw_bulk(MIB)),
        *(
            scenario(f"half-load-{rank}", f"half load: {rank}", quantity, "half-load", RAW_PING)
            for rank, quantity in (("p50", ROUND_TRIP), ("p99", P99), ("p99.9", P999))
        ),
    ],
}
# C and Asio: one program measures them all, on one CPU, beside the same calls in C++.
INTERFACES = Row("interfaces", "C and Asio", RATE, pair(STREAM), None)
AXES["interface"] = [INTERFACES]


def measure(bench: Bench, row: Row, rounds: int) -> Iterator[Outcome]:
    if row is not INTERFACES:
        yield from compare(bench, replace(row, target=None), rounds)
        return
    for calls, rate, ratio in bench.run_interfaces():
        if not calls.startswith("C++"):
            each = replace(row, title=calls, reference=row.subject)
            yield Outcome(each, None, 1, rate, rate / ratio, ratio)


def gap(outcome: Outcome) -> float:
    """How many times worse than its reference. 0 without one."""
    if outcome.ratio is None:
        return 0
    return outcome.ratio if outcome.row.quantity.lower_is_better else 1 / outcome.ratio
