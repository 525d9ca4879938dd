"""Pollux's programs on two hosts, each with a port."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .bench import MEMORY_MIB, Figures, Floor
from .hosts import Host, Job

PERF = "perf/pollux-perf/pollux-perf"
FLOOR = "perf/floor/pollux-floor"
DAEMON = "apps/polluxd/polluxd"
TOOL = "apps/pollux/pollux"

# Only for a server that nobody asks to stop. Each outlives at most this many other programs.
CLIENTS_OF_A_SERVER = 20


@dataclass(frozen=True)
class Station:
    host: Host
    build: Path
    # The EAL's arguments.
    port: list[str]
    address: str
    settings: list[str]
    # The seconds that a program may take.
    limit: float

    def run(self, *command: str) -> str:
        return self.host.run(list(command), self.limit)

    def launched(self, settings: str = "") -> list[str]:
        """The arguments that give a program an engine on the port."""
        return [*self.port, "--", "--address", self.address, *self.settings, *settings.split()]

    @contextmanager
    def attached(self) -> Iterator[list[str]]:
        """Runs a daemon on the port, and yields the arguments that attach a program to it."""
        folder = self.run("mktemp", "--directory").strip()
        socket = ["--socket", f"{folder}/socket"]
        try:
            with self._server(DAEMON, [*self.launched(), *socket], "ready at"):
                yield socket
        finally:
            self.run("rm", "--recursive", "--", folder)

    @contextmanager
    def serving(self, node: list[str]) -> Iterator[Job]:
        with self._server(PERF, [*node, "--serve"], "serving at") as job:
            yield job

    def test(self, node: list[str], server: "Station", options: str) -> list[Figures]:
        """The figures for each size."""
        peer = ["--peer", server.address.partition("/")[0]]
        output = self.run(str(self.build / PERF), *node, *peer, *options.split(), "--json")
        return [json.loads(line) for line in output.splitlines()]

    @cached_property
    def memory(self) -> str:
        """The EAL's arguments for the kind that Pollux takes here. The port must be free."""
        with self.serving(self.launched()) as server:
            lacks_hugepages = "no hugepages" in server.errors
        return f"--no-huge --no-shconf -m {MEMORY_MIB}" if lacks_hugepages else "--in-memory"

    def floor(self, other: "Station", probe: Floor, seconds: float) -> Figures:
        options = f"--frame {probe.frame} --seconds {seconds} {probe.options}".split()

        def command(end: Station, role: str) -> list[str]:
            eal = [*end.memory.split(), "--no-telemetry", *end.port]
            return [str(end.build / FLOOR), *eal, "--", role, *options]

        sender = command(self, probe.sender)
        with other.host.start(command(other, probe.receiver), other.limit) as receiver:
            outputs = self.run(*sender), receiver.finish()
        sent, received = (json.loads(output.splitlines()[-1]) for output in outputs)
        return {**sent, **received}

    def mtus(self) -> dict[str, int]:
        """Of the kernel's interfaces."""
        return {link["ifname"]: link["mtu"] for link in json.loads(self.run("ip", "-json", "link"))}

    @contextmanager
    def _server(self, program: str, arguments: list[str], ready: str) -> Iterator[Job]:
        command = [str(self.build / program), *arguments]
        with self.host.start(command, CLIENTS_OF_A_SERVER * self.limit) as job:
            job.await_log(ready, self.limit)
            yield job
            job.ask_to_stop()
            job.finish()
