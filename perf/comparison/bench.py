"""Runs the measuring programs, and reads what they print."""

import json
import mmap
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from .error import BenchError
from .peers import Peer
from .veth import CLIENT_ADDRESS, INTERFACE, OTHER_INTERFACE, SERVER_ADDRESS, veth_loop, veth_pair

Figures = dict[str, float]

MEMORY_MIB = 256
MAP_HUGETLB = 0x40000
# For starting, connecting and stopping, beside the measurement itself.
GRACE_SECONDS = 60
MEMIF_BUFFER = 2048
CACHE_LINE = 64
AS_SERVER = ["--address", f"{SERVER_ADDRESS}/24", "--serve"]
AS_CLIENT = ["--address", f"{CLIENT_ADDRESS}/24", "--peer", SERVER_ADDRESS]
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo"


class Port(Enum):
    """The last two are on a veth pair. The raw port gets the ring that Pollux gives its own."""

    MEMIF = ""
    AF_PACKET = f"net_af_packet0,iface={INTERFACE},framecnt=4096"
    AF_XDP = f"net_af_xdp0,iface={INTERFACE}"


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
    port: Port = Port.MEMIF


@dataclass(frozen=True)
class Pollux:
    """A run of pollux-perf."""

    layout: Layout
    options: str
    # For the engines of both ends.
    settings: str = ""
    # Others that are attached to the daemon meanwhile.
    idle_clients: int = 0
    port: Port = Port.MEMIF
    # On af_packet: an address apart from the kernel's.
    own_mac: bool = False


@dataclass(frozen=True)
class Scenario:
    """A run of pollux-scenario, as a pair on memif."""

    options: str


class Carrier(Enum):
    """What takes an MPI program's messages."""

    POLLUX = "MPI"
    COPYING = "copy"  # Pollux, with FI_POLLUX_ZERO_COPY=0.
    TCP = "TCP"


@dataclass(frozen=True)
class Mpi:
    """A run of pollux-mpi-ping under Open MPI. On Pollux, each rank launches an inline engine."""

    size: int
    carrier: Carrier = Carrier.POLLUX
    port: Port = Port.MEMIF

    @property
    def components(self) -> str:
        if self.carrier is Carrier.TCP:
            return "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo"
        return "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include pollux --mca btl self"


Probe = Floor | Pollux | Peer | Mpi | Scenario


def memif_pair(devargs: str = "") -> list[str]:
    """The two ends of a new link."""
    link = f"socket=pollux-compare-{secrets.token_hex(8)}{devargs}"
    return [f"net_memif0,role={role},{link}" for role in ("server", "client")]


def memif_loop() -> list[str]:
    """The arguments that give one node both ends of a new link."""
    server, client = memif_pair()
    ports = [f"--vdev={server}", f"--vdev={client.replace('net_memif0', 'net_memif1')}"]
    return [*ports, "--", "--address", f"{SERVER_ADDRESS}/24,{CLIENT_ADDRESS}/24"]


def require(*programs: Path) -> None:
    for program in programs:
        if not program.is_file():
            raise BenchError(f"{program} is missing: run config/build")


def has_hugepages() -> bool:
    """Whether this user can map enough of them for two processes."""
    try:
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_HUGETLB
        mmap.mmap(-1, 2 * MEMORY_MIB << 20, flags=flags).close()
    except OSError:
        return False
    return True


class Bench:
    def __init__(self, build: Path, seconds: float, fast_below_us: float) -> None:
        self.build = build
        self.floor = build / "perf/floor/pollux-floor"
        self.perf = build / "perf/pollux-perf/pollux-perf"
        self.idle = build / "perf/idle/pollux-idle"
        self.daemon = build / "apps/polluxd/polluxd"
        require(self.floor, self.perf)
        allowed = sorted(os.sched_getaffinity(0))
        self.cpus = (allowed * 2)[:2]
        self.hugepages = has_hugepages()
        self.seconds = seconds
        # The raw port's round trip tells the machine's state.
        self.fast_below_us = fast_below_us

    def run(self, probe: Probe) -> Figures:
        if isinstance(probe, Peer):
            return self._run_peer(probe)
        if isinstance(probe, Mpi):
            return self._run_mpi(probe)
        if isinstance(probe, Scenario):
            return self._run_scenario(probe)
        if isinstance(probe, Pollux):
            return self.run_series(probe, 1)[0]
        options = f"--frame {probe.frame} --seconds {self.seconds} {probe.options}".split()
        # The buffers that Pollux gives its own ports.
        buffer = max(MEMIF_BUFFER, -(-probe.frame // CACHE_LINE) * CACHE_LINE)
        ends = self._ends(self.floor, Layout.PAIR, probe.port, f",bsize={buffer}")
        with (
            ends as (receiver, sender),
            self._serve([*receiver, probe.receiver, *options]) as server,
        ):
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
        ends = self._ends(self.perf, probe.layout, probe.port, own_mac=probe.own_mac)
        with (
            ends as (server, client),
            self._serve([*server, *AS_SERVER, *settings]),
        ):
            return self._run([*client, *AS_CLIENT, *options], tests)

    def run_interfaces(self) -> list[tuple[str, float, float]]:
        """For each way to call Pollux: its name, M messages a second, and the ratio to C++."""
        program = self.build / "perf/interfaces/interfaces"
        require(program)
        with self._serve([*self._launch(program, self.cpus[:1]), *memif_loop()]) as process:
            lines = [line.split() for line in self._output(process).splitlines()]
        return [(" ".join(words[:-4]), float(words[-4]), float(words[-1])) for words in lines]

    def _run_scenario(self, probe: Scenario) -> Figures:
        program = self.build / "perf/scenarios/pollux-scenario"
        require(program)
        options = [*probe.options.split(), "--seconds", str(self.seconds)]
        with (
            self._ends(program, Layout.PAIR, Port.MEMIF) as (server, client),
            self._serve([*server, *AS_SERVER]) as process,
        ):
            self._await_line(process)
            return self._run([*client, *AS_CLIENT, *options])[0]

    def _run_peer(self, peer: Peer) -> Figures:
        commands = peer.commands(self.build, self.seconds)
        if not shutil.which(program := commands[0][0]):
            raise BenchError(f"{program} is missing: run config/bootstrap --peers and config/build")
        with veth_pair(addressed=True) as ends:
            server, client = (
                end.enter_with_sysfs(["taskset", "-c", str(cpu), "env", *peer.environment, *each])
                for end, cpu, each in zip(ends, self.cpus, commands)
            )
            with self._serve(server) as process:
                self._await(process, ends[0].has_listener, program)
                with self._serve(client) as caller:
                    return peer.read(self._output(caller))

    def _run_mpi(self, probe: Mpi) -> Figures:
        program = self.build / "perf/mpi/pollux-mpi-ping"
        provider = self.build / "lib/fabric/libpollux-fi.so"
        for needed in (program, provider, Path(shutil.which("mpirun") or "/usr/bin/mpirun")):
            if not needed.is_file():
                raise BenchError(
                    f"{needed} is missing: run config/bootstrap --peers and config/build"
                )
        on_veth = probe.port is not Port.MEMIF
        ports = memif_pair() if not on_veth else [
            probe.port.value.replace(INTERFACE, each) for each in (INTERFACE, OTHER_INTERFACE)
        ]
        command = [*MPIRUN.split(), *probe.components.split()]
        for cpu, port, address in zip(self.cpus, ports, (SERVER_ADDRESS, CLIENT_ADDRESS)):
            engine = " ".join([*self._eal([cpu]), f"--vdev={port} -- --address {address}/24"])
            command += [
                "-n", "1", "taskset", "-c", str(cpu), "env",
                f"FI_PROVIDER_PATH={provider.parent.resolve()}", f"FI_POLLUX_ARGS={engine}",
                f"FI_POLLUX_ZERO_COPY={int(probe.carrier is not Carrier.COPYING)}",
                str(program), "--size", str(probe.size), "--seconds", str(self.seconds), ":",
            ]
        command.pop()
        if not on_veth:
            return self._run(command)[0]
        with veth_loop() as both:
            return self._run(both.enter(command))[0]

    def _launch(self, program: Path, cpus: list[int]) -> list[str]:
        return [str(program), *self._eal(cpus)]

    def _eal(self, cpus: list[int]) -> list[str]:
        lcores = ",".join(f"{lcore}@{cpu}" for lcore, cpu in enumerate(cpus))
        memory = "--in-memory" if self.hugepages else f"--no-huge --no-shconf -m {MEMORY_MIB}"
        return [f"--lcores={lcores}", "--no-pci", "--no-telemetry", *memory.split()]

    @contextmanager
    def _ends(
        self, program: Path, layout: Layout, port: Port, memif_devargs: str = "",
        own_mac: bool = False,
    ) -> Iterator[list[list[str]]]:
        """The two commands, up to their own options, on a new link."""
        launches = [
            self._launch(program, self.cpus if layout is Layout.CROWDED else [cpu])
            for cpu in self.cpus
        ]
        if port is Port.MEMIF:
            yield [
                [*launch, f"--vdev={end}", "--"]
                for end, launch in zip(memif_pair(memif_devargs), launches)
            ]
            return
        macs = [f",mac=02:00:00:00:00:0{host}" if own_mac else "" for host in (1, 2)]
        with veth_pair(addressed=False) as ends:
            yield [
                end.enter([*launch, f"--vdev={port.value}{mac}", "--"])
                for end, launch, mac in zip(ends, launches, macs)
            ]

    @contextmanager
    def _daemon(self, settings: list[str], idle_clients: int) -> Iterator[str]:
        """One whose two ports are joined by memif. Yields its socket."""
        require(self.daemon, self.idle)
        with ExitStack() as stack:
            socket = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "socket"
            daemon = stack.enter_context(self._serve([
                *self._launch(self.daemon, self.cpus), *memif_loop(), "--socket", str(socket),
                *settings,
            ]))
            self._await(daemon, socket.exists, "polluxd")
            if idle_clients:
                command = [str(self.idle), "--socket", str(socket), "--clients", str(idle_clients)]
                self._await_line(stack.enter_context(self._serve(command)))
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

    def _await_line(self, process: "subprocess.Popen[str]") -> None:
        if process.stdout and not process.stdout.readline():
            self._collect(process)

    @staticmethod
    def _await(process: "subprocess.Popen[str]", ready: Callable[[], bool], name: str) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{name} did not start")
            time.sleep(0.01)

    @staticmethod
    def _start(command: list[str]) -> "subprocess.Popen[str]":
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        )

    def _collect(self, process: "subprocess.Popen[str]", tests: int = 1) -> list[Figures]:
        return [json.loads(line) for line in self._output(process, tests).splitlines()[-tests:]]

    def _output(self, process: "subprocess.Popen[str]", tests: int = 1) -> str:
        try:
            output, errors = process.communicate(timeout=tests * (self.seconds + 1) + GRACE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise BenchError(f"{Path(error.cmd[0]).name} did not finish in time") from error
        if process.returncode != 0:
            last_words = (errors or output).strip().rpartition("\n")[2]
            raise BenchError(f"{last_words} (exit status {process.returncode})")
        return output
