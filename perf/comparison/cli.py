"""The command line and the table."""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NoReturn

from . import matrix, plots
from .bench import Bench, Floor, Mpi, Pollux
from .error import BenchError
from .method import Outcome, compare
from .peers import Peer
from .rows import HUGE_TRANSFER, MIB, ROWS, SETS, Row
from .sweep import ODD_BOUND, POWER_BOUND, sweep

LINE = "{:<30} {:>11} {:>19} {:>6} {:>9}  {:<5} {:>6}  {}"
HEADING = LINE.format("", "Pollux", "against", "ratio", "target", "state", "rounds", "").rstrip()
MATRIX_LINE = "{:>7}  {:<32} {:>11} {:>16}  {:<5}  {}"
LEGEND = (
    "raw: the same port with no protocol; pair: Pollux with a core for each process;\n"
    "loop: with one for the application and one that polls; attached: loop, through polluxd.\n"
    "Ports are memif, or on veth where a row names its driver. rxd: libfabric's udp;ofi_rxd.\n"
    "In MPI's rows, TCP is Open MPI on loopback, and copy is FI_POLLUX_ZERO_COPY=0.\n"
    "state: the machine is fast while a raw round trip takes under {} us."
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def select_rows(sets: Mapping[str, Sequence[Row]], names: str) -> list[Row]:
    by_name: dict[str, Sequence[Row]] = {row.name: [row] for rows in sets.values() for row in rows}
    by_name.update(sets)
    try:
        return [row for name in names.split(",") for row in by_name[name.strip()]]
    except KeyError as error:
        raise argparse.ArgumentTypeError(f"there is no row {error}") from error


def list_rows(kind: str, sets: Mapping[str, Sequence[Row]]) -> str:
    return " ".join(
        f"The {kind} '{name}': {', '.join(row.name for row in rows)}."
        for name, rows in sets.items()
    )


def parse_arguments() -> argparse.Namespace:
    parser = Parser(
        prog="perf/compare",
        description="Measures Pollux on memif, with the raw port before and after each run, "
        "and shows the median ratios beside their targets. A missed target is not a failure. "
        "The sets 'veth' and 'mpi' run only if asked for: they need root for their veth pairs, "
        "and the packages of config/bootstrap --peers. So do the axes 'port' and 'mpi'.",
        epilog=f"{list_rows('set', SETS)} {list_rows('axis', matrix.AXES)}",
    )
    build = Path(__file__).resolve().parents[2] / "build"
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--only", type=partial(select_rows, SETS), default=ROWS, metavar="ROW,...", help="or sets"
    )
    what.add_argument(
        "--matrix", type=partial(select_rows, matrix.AXES), nargs="?", const=",".join(matrix.AXES),
        metavar="AXIS,...", help="rank the gaps against the raw port, on all or these axes or rows",
    )
    what.add_argument("--plots", type=Path, metavar="FOLDER", help="draw latency and goodput there")
    what.add_argument("--sweep", action="store_true", help="look for cliffs, from 1 B to 64 MiB")
    what.add_argument("--memory", action="store_true", help="of one 5 GiB message; needs 11 GiB")
    parser.add_argument("--rounds", type=int, default=3, help="steady ones for each row (3)")
    parser.add_argument("--seconds", type=float, help="of each measurement (0.3; by size: 0.1)")
    parser.add_argument(
        "--fast-below", type=float, default=0.6, metavar="US",
        help="a raw round trip under this is the machine's fast state (0.6)",
    )
    parser.add_argument("--build", type=Path, default=build, help="the build directory (build)")
    parser.add_argument("--json", action="store_true", help="print one JSON object, not a table")
    arguments = parser.parse_args()
    if arguments.seconds is None:
        arguments.seconds = 0.1 if arguments.sweep or arguments.plots else 0.3
    if arguments.plots and not arguments.plots.is_dir():
        parser.error(f"--plots needs a folder, and {arguments.plots} is none")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not arguments.fast_below > 0:
        parser.error("--fast-below must be above 0")
    if not 0.01 <= arguments.seconds <= 3600:
        parser.error("--seconds must be from 0.01 to 3600")
    return arguments


def amount(value: float, unit: str) -> str:
    digits = f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")
    return f"{digits} {unit}"


def describe_target(outcome: Outcome) -> str:
    quantity, target = outcome.row.quantity, outcome.row.target
    if target is None:
        return "-"
    if target.excess:
        return f"+{target.bound(outcome.state):g} {quantity.unit}"
    text = f"{'<=' if quantity.lower_is_better else '>='} {target.bound(outcome.state):g}"
    return f"{text} {quantity.unit}" if target.absolute else text


def describe_reference(row: Row) -> str:
    if isinstance(row.reference, Mpi):
        return str(row.reference.carrier.value)
    if isinstance(row.reference, Peer):
        return str(row.reference.stack.value)
    return row.reference.layout.name.lower() if isinstance(row.reference, Pollux) else "raw"


def table_line(outcome: Outcome) -> str:
    row = outcome.row
    unit = row.quantity.unit
    kind = describe_reference(row)
    return LINE.format(
        row.title,
        amount(outcome.value, unit),
        "-" if outcome.reference is None else f"{kind} {amount(outcome.reference, unit)}",
        "-" if outcome.ratio is None else f"{outcome.ratio:.2f}",
        describe_target(outcome),
        outcome.state.value if outcome.state else "-",
        outcome.rounds,
        outcome.verdict,
    ).rstrip()


def json_row(outcome: Outcome) -> dict[str, object]:
    target = outcome.row.target
    return {
        "row": outcome.row.name,
        "title": outcome.row.title,
        "state": outcome.state.value if outcome.state else None,
        "rounds": outcome.rounds,
        "unit": outcome.row.quantity.unit,
        "pollux": outcome.value,
        "reference": outcome.reference,
        "ratio": outcome.ratio,
        "excess": outcome.excess,
        "target": target.bound(outcome.state) if target else None,
        "target_is_ratio": not (target.absolute or target.excess) if target else None,
        "verdict": outcome.verdict,
    }


def describe_machine(bench: Bench) -> str:
    first, second = bench.cpus
    cpus = f"CPUs {first} and {second}" if first != second else "one CPU (the targets need two)"
    if bench.hugepages:
        return f"Two ports, {cpus}, on hugepages."
    return (
        f"Two ports, {cpus}, WITHOUT hugepages, which slows the raw port and\n"
        "flatters the ratios. To get them: sudo sysctl vm.nr_hugepages=1024"
    )


def print_json(bench: Bench, **results: object) -> None:
    print(json.dumps({"hugepages": bench.hugepages, "cpus": bench.cpus, **results}))


def report_sweep(bench: Bench, arguments: argparse.Namespace) -> None:
    if arguments.json:
        print_json(bench, sizes=[asdict(step) for step in sweep(bench)])
        return
    print(describe_machine(bench), f"{'bytes':>9} {'Gb/s':>8} {'ratio':>6}", sep="\n\n", flush=True)
    for step in sweep(bench):
        ratio = "-" if step.ratio is None else f"{step.ratio:.2f}"
        print(f"{step.size:>9} {step.goodput_gbps:>8.2f} {ratio:>6}  {step.verdict}".rstrip())
    print(
        f"\nratio: to the power of two below; at least {POWER_BOUND} for the next, and {ODD_BOUND} "
        "for any other size.\nA ratio that fell short was measured again, and is that median."
    )


def report_memory(bench: Bench, arguments: argparse.Namespace) -> None:
    figures = bench.run(HUGE_TRANSFER)
    size = figures["size"]
    peaks = {"sender": figures["client_peak_bytes"], "receiver": figures["server_peak_bytes"]}
    if arguments.json:
        print_json(bench, size=size, goodput_gbps=figures["goodput_gbps"], peak_bytes=peaks)
        return
    print(f"One message of {size / MIB:.0f} MiB, at {figures['goodput_gbps']:.1f} Gb/s.")
    for end, peak in peaks.items():
        print(f"{end:<8} peak resident: the message and {(peak - size) / MIB:.0f} MiB")
    if bench.hugepages:
        print("Each end's pool of mbufs, whose size is fixed, lies on hugepages beside that.")


def report_rows(bench: Bench, arguments: argparse.Namespace) -> None:
    outcomes = (each for row in arguments.only for each in compare(bench, row, arguments.rounds))
    if arguments.json:
        print_json(bench, rows=[json_row(outcome) for outcome in outcomes])
        return
    print(describe_machine(bench), HEADING, sep="\n\n", flush=True)
    for outcome in outcomes:
        print(table_line(outcome), flush=True)
    print(f"\n{LEGEND.format(bench.fast_below_us)}")


def matrix_line(outcome: Outcome) -> str:
    row, unit = outcome.row, outcome.row.quantity.unit
    kind = "raw" if isinstance(row.reference, Floor) else "C++"
    return MATRIX_LINE.format(
        "-" if outcome.ratio is None else f"{matrix.gap(outcome):.2f}",
        row.title,
        amount(outcome.value, unit),
        "-" if outcome.reference is None else f"{kind} {amount(outcome.reference, unit)}",
        outcome.state.value if outcome.state else "-",
        outcome.verdict,
    ).rstrip()


def report_matrix(bench: Bench, arguments: argparse.Namespace) -> None:
    outcomes: list[Outcome] = []
    failed: list[str] = []
    for row in arguments.matrix:
        try:
            outcomes += matrix.measure(bench, row, arguments.rounds)
        except BenchError as error:
            print(f"perf/compare: {row.name}: {error}", file=sys.stderr)
            failed.append(row.name)
    outcomes.sort(key=matrix.gap, reverse=True)
    if arguments.json:
        print_json(bench, rows=[json_row(each) | {"gap": matrix.gap(each)} for each in outcomes])
    else:
        heading = MATRIX_LINE.format("gap", "", "Pollux", "against", "state", "").rstrip()
        print(describe_machine(bench), "", heading, *map(matrix_line, outcomes), sep="\n")
        print("\ngap: how many times worse than what it stands against; under 1 is better.")
    if failed:
        raise BenchError(f"not measured: {', '.join(failed)}")


def report_plots(bench: Bench, arguments: argparse.Namespace) -> None:
    for plot in plots.PLOTS:
        print(plots.write(bench, plot, arguments.plots), flush=True)


def main() -> int:
    arguments = parse_arguments()
    reports = {
        "sweep": report_sweep, "memory": report_memory, "matrix": report_matrix,
        "plots": report_plots,
    }
    report = next((each for name, each in reports.items() if vars(arguments)[name]), report_rows)
    try:
        report(Bench(arguments.build, arguments.seconds, arguments.fast_below), arguments)
    except BenchError as error:
        print(f"perf/compare: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 1
    return 0
