"""Runs the measuring programs, and reads what they print."""

import json
import mmap
import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

Figures = dict[str, float]

MEMORY_MIB = 256
MAP_HUGETLB = 0x40000
# For starting, connecting and stopping, beside the measurement itself.
GRACE_SECONDS = 60
MEMIF_BUFFER = 2048
CACHE_LINE = 64


class BenchError(Exception):
    """A measurement could not be made. The text says why."""


class Layout(Enum):
    PAIR = auto()  # Two processes with inline progress, a core each.
    LOOP = auto()  # One process: an application core for both ends, and a polling core.
    CROWDED = auto()  # Two processes with a polling thread each, all on two cores.
    ATTACHED = auto()  # As LOOP, but the polling core is a daemon's.


@dataclass(frozen=True)
class Floor:
    """A run of pollux-floor."""

    sender: str
    receiver: str
    frame: int
    options: str = ""


@dataclass(frozen=True)
class Pollux:
    """A run of pollux-perf."""

    layout: Layout
    options: str
    # For the engines of both ends.
    settings: str = ""
    # Others that are attached to the daemon meanwhile.
    idle_clients: int = 0


def has_hugepages() -> bool:
    """Whether this user can map enough of them for two processes."""
    try:
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_HUGETLB
        mmap.mmap(-1, 2 * MEMORY_MIB << 20, flags=flags).close()
    except OSError:
        return False
    return True


class Bench:
    def __init__(self, build: Path, seconds: float) -> None:
        self.floor = build / "perf/floor/pollux-floor"
        self.perf = build / "perf/pollux-perf/pollux-perf"
        self.idle = build / "perf/idle/pollux-idle"
        self.daemon = build / "apps/polluxd/polluxd"
        for program in (self.floor, self.perf):
            if not program.is_file():
                raise BenchError(f"{program} is missing: run config/build")
        allowed = sorted(os.sched_getaffinity(0))
        self.cpus = (allowed * 2)[:2]
        self.hugepages = has_hugepages()
        self.seconds = seconds

    def run(self, probe: Floor | Pollux) -> Figures:
        if isinstance(probe, Pollux):
            return self.run_series(probe, 1)[0]
        options = f"--frame {probe.frame} --seconds {self.seconds} {probe.options}".split()
        # The buffers that Pollux gives its own ports.
        buffer = max(MEMIF_BUFFER, -(-probe.frame // CACHE_LINE) * CACHE_LINE)
        receiver, sender = self._ends(self.floor, Layout.PAIR, f",bsize={buffer}")
        with self._serve([*receiver, probe.receiver, *options]) as server:
            return self._run([*sender, probe.sender, *options])[0] | self._collect(server)[0]

    def run_series(self, probe: Pollux, tests: int) -> list[Figures]:
        """For options that ask for several `tests`: the figures of each."""
        settings = probe.settings.split()
        options = [*probe.options.split(), "--json"]
        if "--count" not in options:
            options += ["--seconds", str(self.seconds)]
        if probe.layout is Layout.ATTACHED:
            with self._daemon(settings, probe.idle_clients) as socket:
                command = ["taskset", "-c", str(self.cpus[0]), str(self.perf), "--loopback"]
                return self._run([*command, "--socket", socket, *options], tests)
        options += settings
        if probe.layout is Layout.LOOP:
            command = [*self._launch(self.perf, self.cpus), "--", "--loopback", *options]
            return self._run(command, tests)
        server, client = self._ends(self.perf, probe.layout)
        with self._serve([*server, "--address", "192.0.2.1/24", "--serve", *settings]):
            command = [*client, "--address", "192.0.2.2/24", "--peer", "192.0.2.1", *options]
            return self._run(command, tests)

    def _launch(self, program: Path, cpus: list[int]) -> list[str]:
        lcores = ",".join(f"{lcore}@{cpu}" for lcore, cpu in enumerate(cpus))
        memory = "--in-memory" if self.hugepages else f"--no-huge --no-shconf -m {MEMORY_MIB}"
        return [str(program), f"--lcores={lcores}", "--no-pci", "--no-telemetry", *memory.split()]

    def _ends(self, program: Path, layout: Layout, devargs: str = "") -> list[list[str]]:
        """The two commands, up to their own options, on a new memif link."""
        socket = f"pollux-compare-{secrets.token_hex(8)}"
        return [
            [
                *self._launch(program, self.cpus if layout is Layout.CROWDED else [cpu]),
                f"--vdev=net_memif0,role={role},socket={socket}{devargs}",
                "--",
            ]
            for role, cpu in zip(("server", "client"), self.cpus)
        ]

    @contextmanager
    def _daemon(self, settings: list[str], idle_clients: int) -> Iterator[str]:
        """One whose two ports are joined by memif. Yields its socket."""
        for program in (self.daemon, self.idle):
            if not program.is_file():
                raise BenchError(f"{program} is missing: run config/build")
        link = f"socket=pollux-compare-{secrets.token_hex(8)}"
        with ExitStack() as stack:
            socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "socket"
            daemon = stack.enter_context(self._serve([
                *self._launch(self.daemon, self.cpus),
                f"--vdev=net_memif0,role=server,{link}", f"--vdev=net_memif1,role=client,{link}",
                "--", "--address", "192.0.2.1/24,192.0.2.2/24", "--socket", str(socket), *settings,
            ]))
            deadline = time.monotonic() + GRACE_SECONDS
            while not socket.exists():
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise BenchError("polluxd did not start")
                time.sleep(0.01)
            if idle_clients:
                command = [str(self.idle), "--socket", str(socket), "--clients", str(idle_clients)]
                holder = stack.enter_context(self._serve(command))
                if holder.stdout and not holder.stdout.readline():
                    self._collect(holder)
            yield str(socket)

    @contextmanager
    def _serve(self, command: list[str]) -> Iterator["subprocess.Popen[str]"]:
        with self._start(command) as process:
            try:
                yield process
            except BenchError:
                # A server that has failed is the cause, and its client only the symptom.
                if process.poll() and process.stdout and not process.stdout.closed:
                    self._collect(process)
                raise
            finally:
                process.kill()

    def _run(self, command: list[str], tests: int = 1) -> list[Figures]:
        with self._start(command) as process:
            try:
                return self._collect(process, tests)
            finally:
                process.kill()

    @staticmethod
    def _start(command: list[str]) -> "subprocess.Popen[str]":
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        )

    def _collect(self, process: "subprocess.Popen[str]", tests: int = 1) -> list[Figures]:
        try:
            output, errors = process.communicate(timeout=tests * (self.seconds + 1) + GRACE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise BenchError(f"{Path(error.cmd[0]).name} did not finish in time") from error
        if process.returncode != 0:
            last_words = errors.strip().rpartition("\n")[2]
            raise BenchError(f"{last_words} (exit status {process.returncode})")
        return [json.loads(line) for line in output.splitlines()[-tests:]]
