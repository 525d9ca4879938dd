"""Two network namespaces with a veth pair between them."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .error import BenchError

INTERFACE = "wire"
OTHER_INTERFACE = "wire2"
SERVER_ADDRESS = "192.0.2.1"
CLIENT_ADDRESS = "192.0.2.2"
TCP_LISTEN = "0A"


@dataclass(frozen=True)
class Namespace:
    # It lasts as long as this process, which ends with its input: so none is ever left behind.
    holder: int

    def enter(self, command: list[str]) -> list[str]:
        return ["nsenter", "--net", "--target", str(self.holder), *command]

    def enter_with_sysfs(self, command: list[str]) -> list[str]:
        """For a program that looks for interfaces in /sys."""
        script = 'mount -t sysfs sysfs /sys && exec "$@"'
        return self.enter(["unshare", "--mount", "sh", "-c", script, "sh", *command])

    def ip(self, arguments: str) -> None:
        result = subprocess.run(
            self.enter(["ip", *arguments.split()]), capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            raise BenchError(f"ip {arguments}: {result.stderr.strip()}")

    def has_listener(self) -> bool:
        sockets = Path(f"/proc/{self.holder}/net/tcp").read_text().splitlines()
        return any(line.split()[3] == TCP_LISTEN for line in sockets)


@contextmanager
def namespace() -> Iterator[Namespace]:
    command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            raise BenchError("the veth rows make network namespaces: run them as root")
        yield Namespace(holder.pid)


@contextmanager
def veth_pair(*, addressed: bool) -> Iterator[tuple[Namespace, Namespace]]:
    """The server's end and the client's. The kernel has their addresses only if `addressed`."""
    with ExitStack() as stack:
        server, client = (stack.enter_context(namespace()) for _ in range(2))
        peer = f"peer name {INTERFACE} netns {client.holder}"
        server.ip(f"link add name {INTERFACE} type veth {peer}")
        for end, address in ((server, SERVER_ADDRESS), (client, CLIENT_ADDRESS)):
            end.ip(f"link set dev {INTERFACE} up")
            if addressed:
                end.ip("link set dev lo up")
                end.ip(f"address add {address}/24 dev {INTERFACE}")
        yield server, client


@contextmanager
def veth_loop() -> Iterator[Namespace]:
    """Both ends in one namespace, for ranks, which must reach mpirun on its loopback."""
    with namespace() as both:
        # af_packet names its fan-out group by process id XOR interface index. With neighbouring
        # indices, two ranks would often choose the same, and the second would fail.
        peer = f"peer name {OTHER_INTERFACE} index {2 + (1 << 15)}"
        both.ip(f"link add name {INTERFACE} index 2 type veth {peer}")
        for interface in ("lo", INTERFACE, OTHER_INTERFACE):
            both.ip(f"link set dev {interface} up")
        yield both
