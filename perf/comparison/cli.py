"""The command line and the table."""

import argparse
import json
import sys
from pathlib import Path
from typing import NoReturn

from .bench import Bench, BenchError, Floor
from .method import FAST_BELOW_US, Outcome, compare
from .rows import ROWS, Row

LINE = "{:<30} {:>11} {:>16} {:>6} {:>9}  {:<5} {:>6}  {}"
HEADING = LINE.format("", "Pollux", "against", "ratio", "target", "state", "rounds", "").rstrip()
LEGEND = (
    "raw: the same port with no protocol; pair: Pollux with a core for each process.\n"
    f"state: the machine is fast while a raw round trip takes under {FAST_BELOW_US} us."
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def select_rows(names: str) -> list[Row]:
    by_name = {row.name: row for row in ROWS}
    try:
        return [by_name[name.strip()] for name in names.split(",")]
    except KeyError as error:
        raise argparse.ArgumentTypeError(f"there is no row {error}") from error


def parse_arguments() -> argparse.Namespace:
    parser = Parser(
        prog="perf/compare",
        description="Measures Pollux on memif, with the raw port before and after each run, "
        "and shows the median ratios beside their targets. A missed target is not a failure.",
        epilog="rows: " + ", ".join(row.name for row in ROWS),
    )
    build = Path(__file__).resolve().parents[2] / "build"
    parser.add_argument("--only", type=select_rows, default=ROWS, metavar="ROW,...")
    parser.add_argument("--rounds", type=int, default=3, help="steady ones for each row (3)")
    parser.add_argument("--seconds", type=float, default=0.3, help="of each measurement (0.3)")
    parser.add_argument("--build", type=Path, default=build, help="the build directory (build)")
    parser.add_argument("--json", action="store_true", help="print one JSON object, not a table")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not 0.01 <= arguments.seconds <= 3600:
        parser.error("--seconds must be from 0.01 to 3600")
    return arguments


def table_line(outcome: Outcome) -> str:
    row = outcome.row
    unit = row.quantity.unit
    kind = "raw" if isinstance(row.reference, Floor) else "pair"
    target = f"{'<=' if row.quantity.lower_is_better else '>='} {row.target.bound(outcome.state):g}"
    return LINE.format(
        row.title,
        f"{outcome.value:#.3g}".rstrip(".") + f" {unit}",
        f"{kind} {outcome.reference:#.3g}".rstrip(".") + f" {unit}",
        f"{outcome.ratio:.2f}",
        f"{target} {unit}" if row.target.absolute else target,
        outcome.state.value if outcome.state else "-",
        outcome.rounds,
        outcome.verdict,
    )


def json_row(outcome: Outcome) -> dict[str, object]:
    return {
        "row": outcome.row.name,
        "state": outcome.state.value if outcome.state else None,
        "rounds": outcome.rounds,
        "unit": outcome.row.quantity.unit,
        "pollux": outcome.value,
        "reference": outcome.reference,
        "ratio": outcome.ratio,
        "target": outcome.row.target.bound(outcome.state),
        "target_is_ratio": not outcome.row.target.absolute,
        "verdict": outcome.verdict,
    }


def describe_machine(bench: Bench) -> str:
    first, second = bench.cpus
    cpus = f"CPUs {first} and {second}" if first != second else "one CPU (the targets need two)"
    if bench.hugepages:
        return f"Two memif ports, {cpus}, on hugepages."
    return (
        f"Two memif ports, {cpus}, WITHOUT hugepages, which slows the raw port and\n"
        "flatters the ratios. To get them: sudo sysctl vm.nr_hugepages=1024"
    )


def report(arguments: argparse.Namespace) -> None:
    bench = Bench(arguments.build, arguments.seconds)
    outcomes = (each for row in arguments.only for each in compare(bench, row, arguments.rounds))
    if arguments.json:
        rows = [json_row(outcome) for outcome in outcomes]
        print(json.dumps({"hugepages": bench.hugepages, "cpus": bench.cpus, "rows": rows}))
        return
    print(describe_machine(bench), HEADING, sep="\n\n", flush=True)
    for outcome in outcomes:
        print(table_line(outcome), flush=True)
    print(f"\n{LEGEND}")


def main() -> int:
    try:
        report(parse_arguments())
    except BenchError as error:
        print(f"perf/compare: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 1
    return 0
