"""What is compared with what, and the targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from .bench import Carrier, Figures, Floor, Layout, Mpi, Pollux, Port, Probe, Scenario
from .peers import Peer, Stack

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30


class State(Enum):
    """Some machines flip between two speeds, far apart in every figure that crosses cores."""

    FAST = "fast"
    SLOW = "slow"


@dataclass(frozen=True)
class Quantity:
    unit: str
    read: Callable[[Figures], float]
    lower_is_better: bool = False


@dataclass(frozen=True)
class Target:
    fast: float
    slow: float
    # It bounds Pollux's own figure, and not the ratio.
    absolute: bool = False
    # It bounds by how much Pollux's figure is above the reference's.
    excess: bool = False

    def bound(self, state: State | None) -> float:
        return self.slow if state is State.SLOW else self.fast


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    quantity: Quantity
    subject: Pollux | Mpi | Scenario
    # Empty for what does not depend on the machine's speed.
    reference: Probe | None
    target: Target | None = None


def rate(figures: Figures) -> float:
    """Pollux's messages, or the raw port's frames, in a second."""
    return figures["msgs_per_s" if "msgs_per_s" in figures else "frames_per_s"]


def copies(figures: Figures) -> float:
    """Of each payload byte. Rounded, since a frame that is sent again may be copied too."""
    return round(figures["bytes_copied"] / (figures["delivered"] * figures["size"]), 3)


def ping_pong_goodput(figures: Figures) -> float:
    """A message's bits over half a round trip. The raw port and rxd give theirs as it is."""
    if "size" not in figures:
        return figures["goodput_gbps"]
    return figures["size"] * 8e-3 / (figures["rtt_p50_us"] / 2)


ONE_WAY = Quantity("us", lambda figures: figures["rtt_p50_us"] / 2, lower_is_better=True)
PING_PONG = Quantity("Gb/s", ping_pong_goodput)
ROUND_TRIP = Quantity("us", lambda figures: figures["rtt_p50_us"], lower_is_better=True)
RATE = Quantity("M/s", lambda figures: rate(figures) / 1e6)
TIME_EACH = Quantity("ns", lambda figures: 1e9 / rate(figures), lower_is_better=True)
GOODPUT = Quantity("Gb/s", lambda figures: figures["goodput_gbps"])
COPIES = Quantity("x", copies, lower_is_better=True)

# Equal frames: a message of 32 bytes travels in about 96.
RAW_PING = Floor("ping", "echo", frame=96)
RAW_FRAMES = Floor("blast", "sink", frame=96)
ETHERNET_HEADER = 14
NEAR_THE_FLOOR = Target(0.91, 0.91)

LATENCY = "--test latency --size 32"
STREAM = "--test stream --size 32"


def raw_bulk(size: int, window: int | None = None, mtu: int = 1500) -> Floor:
    """The floor over the memory that pollux-perf's buffers of `size` bytes cycle over."""
    span = size * (window or max(MIB // size, 2))
    return Floor("lend", "place", mtu + ETHERNET_HEADER, f"--span {span}")


def large(size: int, options: str = "", settings: str = "") -> Pollux:
    return Pollux(Layout.PAIR, f"--test stream --size {size} {options}", settings)


def goodput_rows(suffix: str, mtu: int) -> list[Row]:
    return [
        Row(
            name + suffix, f"{title}, MTU {mtu}", GOODPUT,
            large(size, f"--window {window}", f"--mtu {mtu}"), raw_bulk(size, window, mtu),
            NEAR_THE_FLOOR,
        )
        for name, title, size, window in (
            ("goodput", "64 KiB, 8 in flight", 64 * KIB, 8),
            ("goodput-1m", "1 MiB", MIB, 2),
            ("goodput-64m", "64 MiB", 64 * MIB, 2),
        )
    ]


SMALL = (
    Row(
        "round-trip", "round trip, 32 B", ROUND_TRIP,
        Pollux(Layout.PAIR, LATENCY), RAW_PING, Target(1.35, 1.35),
    ),
    Row(
        "exchanges", "32 B exchanges, 128 in flight", RATE,
        Pollux(Layout.PAIR, "--test rpc --size 32 --window 128"), RAW_FRAMES, Target(0.9, 1.2),
    ),
    Row(
        "stream", "32 B stream", RATE,
        Pollux(Layout.PAIR, STREAM), RAW_FRAMES, Target(1.6, 3.0),
    ),
    Row(
        "endpoints", "32 B exchanges, 256 endpoints", RATE,
        Pollux(Layout.PAIR, "--test rpc --size 32 --endpoints 256 --window 256"), RAW_FRAMES,
        Target(0.22, 0.40),
    ),
    Row(
        "loop-round-trip", "loop: round trip, 32 B", ROUND_TRIP,
        Pollux(Layout.LOOP, LATENCY), RAW_PING, Target(1.6, 1.6),
    ),
    Row(
        "loop-stream", "loop: 32 B stream", RATE,
        Pollux(Layout.LOOP, STREAM), RAW_FRAMES, Target(1.6, 1.0),
    ),
    Row(
        "crowded-round-trip", "crowded: round trip, 32 B", ROUND_TRIP,
        Pollux(Layout.CROWDED, LATENCY), RAW_PING, Target(15, 15, absolute=True),
    ),
    Row(
        "crowded-stream", "crowded: 32 B stream", RATE,
        Pollux(Layout.CROWDED, STREAM), Pollux(Layout.PAIR, STREAM), Target(0.25, 0.25),
    ),
)

BULK = (
    *goodput_rows("", 1500),
    *goodput_rows("-jumbo", 9000),
    # The operations in flight share one place in each region.
    *(
        Row(
            test, f"{test}, 1 MiB", GOODPUT,
            Pollux(Layout.PAIR, f"--test {test} --size {MIB}"), raw_bulk(MIB, 1), NEAR_THE_FLOOR,
        )
        for test in ("put", "get")
    ),
    Row(
        "loss", "1 MiB, 1% loss : none", GOODPUT,
        large(MIB, settings="--drop 0.01"), large(MIB), Target(0.7, 0.7),
    ),
    Row(
        "fetch-add", "fetch_add : 32 B round trip", ROUND_TRIP,
        Pollux(Layout.PAIR, "--test fetch-add"), Pollux(Layout.PAIR, LATENCY), Target(1, 1),
    ),
    Row("zero-copy", "1 MiB, zero-copy : copying", GOODPUT, large(MIB), large(MIB, "--copy")),
    *(
        Row(
            f"copies-{receive}", f"copies of a byte, {receive}", COPIES,
            large(MIB, f"--receive {receive} --count 200"), None, Target(most, most, absolute=True),
        )
        for receive, most in (("scattered", 0), ("placed", 1))
    ),
)

MODES = tuple(
    Row(
        f"{mode}-{name}", f"{mode}: {title}", quantity,
        Pollux(Layout.PAIR, f"{options} --mode {mode}"), reference,
    )
    for name, title, quantity, options, reference in (
        ("stream", "32 B stream", TIME_EACH, STREAM, RAW_FRAMES),
        ("round-trip", "round trip", ROUND_TRIP, LATENCY, RAW_PING),
    )
    for mode in ("unreliable", "at-least-once", "unordered", "ordered")
)

MULTICAST = tuple(
    Row(
        name, title, quantity,
        Pollux(Layout.PAIR, f"--test multicast --size {size} {options}"),
        Pollux(Layout.PAIR, f"--test stream --size {size}"), target,
    )
    for name, title, quantity, size, options, target in (
        ("group-stream", "group of two : stream, 32 B", RATE, 32, "", Target(0.7, 0.7)),
        ("group-own", "the same, with own messages", RATE, 32, "--own-messages", None),
        ("group-goodput", "group of two : stream, 1 MiB", GOODPUT, MIB, "", None),
    )
)

DAEMON = (
    *(
        Row(
            f"attached-{name}", f"attached : loop, {title}", quantity,
            Pollux(Layout.ATTACHED, options), Pollux(Layout.LOOP, options), Target(bound, bound),
        )
        for name, title, quantity, options, bound in (
            ("round-trip", "round trip", ROUND_TRIP, LATENCY, 1.15),
            ("stream", "32 B stream", RATE, STREAM, 0.85),
            ("goodput", "1 MiB", GOODPUT, f"--test stream --size {MIB}", 0.85),
        )
    ),
    *(
        Row(
            f"idle-clients-{name}", f"200 idle : none, {title}", quantity,
            Pollux(Layout.ATTACHED, options, idle_clients=200), Pollux(Layout.ATTACHED, options),
            Target(bound, bound),
        )
        for name, title, quantity, options, bound in (
            ("round-trip", "round trip", ROUND_TRIP, LATENCY, 1.1),
            ("stream", "32 B stream", RATE, STREAM, 0.9),
        )
    ),
)

ON_VETH = {
    "round-trip": ("round trip", ROUND_TRIP, "latency", 32),
    "stream": ("32 B stream", RATE, "stream", 32),
    "goodput": ("1 MiB", GOODPUT, "stream", MIB),
}


def veth_row(port: Port, measure: str, against: Floor | Stack, bound: float | None = None) -> Row:
    title, quantity, test, size = ON_VETH[measure]
    suffix = f"-{against.name.lower()}" if isinstance(against, Stack) else ""
    driver = port.name.lower()
    return Row(
        f"{driver}-{measure}{suffix}", f"{driver}: {title}",
        quantity, Pollux(Layout.PAIR, f"--test {test} --size {size}", port=port),
        replace(against, port=port) if isinstance(against, Floor) else Peer(against, test, size),
        Target(bound, bound) if bound else None,
    )


def with_own_mac(row: Row) -> Row:
    assert isinstance(row.subject, Pollux)
    subject = replace(row.subject, own_mac=True)
    return replace(row, name=f"{row.name}-mac", title=f"{row.title}, mac=", subject=subject)


VETH = (
    *(
        row
        for port in (Port.AF_PACKET, Port.AF_XDP)
        for row in (
            veth_row(port, "round-trip", RAW_PING, 1.1),
            veth_row(port, "goodput", raw_bulk(MIB), 0.9),
            veth_row(port, "stream", Stack.ZEROMQ, 1.5),
        )
    ),
    with_own_mac(veth_row(Port.AF_PACKET, "goodput", raw_bulk(MIB), 0.9)),
    with_own_mac(veth_row(Port.AF_PACKET, "stream", Stack.ZEROMQ, 1.5)),
    *(
        veth_row(Port.AF_XDP, measure, stack)
        for measure, stacks in (
            ("round-trip", list(Stack)),
            ("goodput", list(Stack)),
            ("stream", [Stack.TCP, Stack.UCX]),
        )
        for stack in stacks
    ),
)


def mpi_veth_rows(port: Port) -> list[Row]:
    driver = port.name.lower()
    row = Row(
        f"mpi-{driver}", f"MPI on {driver}: 1 MiB", PING_PONG,
        Mpi(MIB, port=port), replace(raw_bulk(MIB), port=port), Target(0.85, 0.85),
    )
    rxd = Peer(Stack.RXD, "latency", MIB)
    return [row, replace(row, name=f"{row.name}-rxd", reference=rxd, target=None)]


MPI = (
    Row("mpi-tcp", "MPI: one way, 32 B", ONE_WAY, Mpi(32), Mpi(32, Carrier.TCP), Target(0.2, 0.2)),
    Row(
        "mpi-latency", "MPI: one way, 32 B", ONE_WAY,
        Mpi(32), Pollux(Layout.PAIR, LATENCY), Target(0.15, 0.15, excess=True),
    ),
    Row(
        "mpi-goodput", "MPI: 1 MiB", PING_PONG,
        Mpi(MIB), Pollux(Layout.PAIR, f"--test latency --size {MIB}"), Target(0.91, 0.91),
    ),
    Row(
        "mpi-zero-copy", "MPI: 1 MiB", PING_PONG,
        Mpi(MIB), Mpi(MIB, Carrier.COPYING), Target(1.2, 1.2),
    ),
    *mpi_veth_rows(Port.AF_PACKET),
    *mpi_veth_rows(Port.AF_XDP),
)

SETS = {
    "small": SMALL, "bulk": BULK, "modes": MODES, "multicast": MULTICAST, "daemon": DAEMON,
    "veth": VETH, "mpi": MPI,
}
BY_NAME = {row.name: row for rows in SETS.values() for row in rows}
# Those that any user can run.
ROWS = (*SMALL, *BULK, *MODES, *MULTICAST, *DAEMON)

HUGE_TRANSFER = large(5 * GIB, "--count 1")
