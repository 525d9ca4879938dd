"""Turns measurements on an unsteady machine into ratios that can be trusted.

A round is the reference, then Pollux, then the reference again. It counts only if the two
references agree, and a row's result is the median of the rounds that count, in each state.
"""

from dataclasses import dataclass
from statistics import median

from .bench import Bench, Figures, Floor, Port, Probe
from .rows import Row, State

AGREEMENT = 0.15
SPARE_ROUNDS = 2


@dataclass(frozen=True)
class Reference:
    value: float
    # Known only where the reference is raw memif.
    state: State | None

    def agrees_with(self, other: "Reference") -> bool:
        spread = abs(self.value - other.value)
        return self.state is other.state and spread <= AGREEMENT * max(self.value, other.value)


@dataclass(frozen=True)
class Round:
    before: Reference
    value: float
    after: Reference

    @property
    def steady(self) -> bool:
        return self.before.agrees_with(self.after)

    @property
    def reference(self) -> float:
        return (self.before.value + self.after.value) / 2


@dataclass(frozen=True)
class Outcome:
    row: Row
    state: State | None
    # Those that counted. If none did, the figures are of all rounds, and prove nothing.
    rounds: int
    value: float
    reference: float | None = None
    ratio: float | None = None
    excess: float | None = None

    @property
    def verdict(self) -> str:
        if self.rounds == 0:
            return "unsteady"
        if self.row.target is None:
            return ""
        figure = self.value if self.row.target.absolute or self.ratio is None else self.ratio
        if self.row.target.excess and self.excess is not None:
            figure = self.excess
        bound = self.row.target.bound(self.state)
        met = figure <= bound if self.row.quantity.lower_is_better else figure >= bound
        return "met" if met else "missed"


def state_of(bench: Bench, raw: Figures) -> State:
    return State.FAST if raw["rtt_p50_us"] < bench.fast_below_us else State.SLOW


def measure_reference(bench: Bench, row: Row, probe: Probe) -> Reference:
    figures = bench.run(probe)
    if not isinstance(probe, Floor) or probe.port is not Port.MEMIF:
        return Reference(row.quantity.read(figures), None)
    return Reference(row.quantity.read(figures), state_of(bench, figures))


def measure_rounds(bench: Bench, row: Row, reference: Probe, wanted: int) -> list[Round]:
    rounds: list[Round] = []
    before = measure_reference(bench, row, reference)
    while sum(each.steady for each in rounds) < wanted and len(rounds) < wanted + SPARE_ROUNDS:
        value = row.quantity.read(bench.run(row.subject))
        after = measure_reference(bench, row, reference)
        rounds.append(Round(before, value, after))
        before = after
    return rounds


def summarise(row: Row, state: State | None, rounds: list[Round]) -> Outcome:
    return Outcome(
        row,
        state,
        rounds=sum(each.steady for each in rounds),
        value=median(each.value for each in rounds),
        reference=median(each.reference for each in rounds),
        ratio=median(each.value / each.reference for each in rounds),
        excess=median(each.value - each.reference for each in rounds),
    )


def compare(bench: Bench, row: Row, wanted_rounds: int) -> list[Outcome]:
    """One outcome for each state that the machine was steady in."""
    if row.reference is None:
        return [Outcome(row, None, 1, row.quantity.read(bench.run(row.subject)))]
    rounds = measure_rounds(bench, row, row.reference, wanted_rounds)
    by_state: dict[State | None, list[Round]] = {}
    for each in rounds:
        if each.steady:
            by_state.setdefault(each.before.state, []).append(each)
    return [summarise(row, state, kept) for state, kept in (by_state or {None: rounds}).items()]
