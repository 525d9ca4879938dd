"""How the stacks that stand beside Pollux are run, and what their output means."""

import json
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .veth import INTERFACE, SERVER_ADDRESS

# Two of the programs take a count and no time. These are about what they manage in a second.
MESSAGES_A_SECOND = 100_000
BYTES_A_SECOND = 1 << 30


class Stack(Enum):
    TCP = "TCP"
    ZEROMQ = "ZeroMQ"
    UCX = "UCX"
    RXD = "rxd"


@dataclass(frozen=True)
class Peer:
    """A run of another stack, on veth."""

    stack: Stack
    # "latency" or "stream".
    test: str
    size: int

    def commands(self, build: Path, seconds: float) -> tuple[list[str], list[str]]:
        """The server's and the client's."""
        count = max(10, int(seconds * min(MESSAGES_A_SECOND, BYTES_A_SECOND / self.size)))
        if self.stack is Stack.UCX:
            test = "tag_lat" if self.test == "latency" else "tag_bw"
            server = f"ucx_perftest -t {test} -s {self.size} -n {count} -w {count // 10} -f".split()
        elif self.stack is Stack.RXD:
            server = f"fi_pingpong -p udp;ofi_rxd -e rdm -S {self.size} -I {count}".split()
        else:
            options = f"--test {self.test} --size {self.size} --seconds {seconds}".split()
            program = str(build / "perf/peers/pollux-peer")
            client = [program, self.stack.name.lower(), SERVER_ADDRESS, *options]
            return [*client, "--serve"], client
        return server, [*server, SERVER_ADDRESS]

    @property
    def environment(self) -> list[str]:
        # Or they would find that they share a machine, and use its memory.
        return {
            Stack.UCX: ["UCX_TLS=tcp", f"UCX_NET_DEVICES={INTERFACE}"],
            Stack.RXD: [f"FI_UDP_IFACE={INTERFACE}"],
        }.get(self.stack, [])

    def read(self, output: str) -> dict[str, float]:
        """The client's figures, under pollux-perf's names."""
        last = output.strip().splitlines()[-1]
        if self.stack is Stack.UCX:
            one_way_us, rate = float(last.split()[1]), float(last.split()[-1])
        elif self.stack is Stack.RXD:
            # A mean, and with one message in flight: fi_pingpong has no stream.
            one_way_us = float(last.split()[-2])
            rate = 1e6 / one_way_us
        else:
            return dict(json.loads(last))
        goodput = rate * self.size * 8e-9
        return {"rtt_p50_us": 2 * one_way_us, "msgs_per_s": rate, "goodput_gbps": goodput}
