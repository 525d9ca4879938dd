"""What is compared with what, and the targets."""

from dataclasses import dataclass
from enum import Enum

from .bench import Floor, Layout, Pollux


class State(Enum):
    """Some machines flip between two speeds, far apart in every figure that crosses cores."""

    FAST = "fast"
    SLOW = "slow"


@dataclass(frozen=True)
class Quantity:
    key: str
    floor_key: str
    unit: str
    per_unit: float = 1
    lower_is_better: bool = False


@dataclass(frozen=True)
class Target:
    fast: float
    slow: float
    # It bounds Pollux's own figure, and not the ratio.
    absolute: bool = False

    def bound(self, state: State | None) -> float:
        return self.slow if state is State.SLOW else self.fast


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    quantity: Quantity
    subject: Pollux
    reference: Floor | Pollux
    target: Target


ROUND_TRIP = Quantity("rtt_p50_us", "rtt_p50_us", "us", lower_is_better=True)
RATE = Quantity("msgs_per_s", "frames_per_s", "M/s", per_unit=1e6)
GOODPUT = Quantity("goodput_gbps", "goodput_gbps", "Gb/s")

# Equal frames: a message of 32 bytes travels in about 96.
RAW_PING = Floor("ping", "echo", "--frame 96")
RAW_FRAMES = Floor("blast", "sink", "--frame 96")
RAW_BULK = Floor("lend", "place", "--frame 1514 --span 1048576")

LATENCY = "--test latency --size 32"
STREAM = "--test stream --size 32"

ROWS = (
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
    Row(
        "goodput", "goodput, 64 KiB, 8 in flight", GOODPUT,
        Pollux(Layout.PAIR, "--test stream --size 65536 --window 8"), RAW_BULK, Target(0.91, 0.91),
    ),
)
