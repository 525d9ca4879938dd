"""Runs programs on a host that a command such as ssh reaches, and never leaves one behind."""

import math
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .error import BenchError

# For a program to end once it is asked to. polluxd drains for 5 s.
STOP_SECONDS = 10
TIMED_OUT = 124

# The host's shell reads this from its stdin, so no prefix can split or expand the command's words.
# The end of that stdin, also when the connection breaks, ends the program.
SUPERVISOR = (
    "{{ exec 3<&0; timeout -k {grace} {seconds} {command} 3<&- </dev/null & program=$!; "
    "(read -r _; kill $program) <&3 >/dev/null 2>&1 & watcher=$!; "
    "wait $program; status=$?; kill $watcher 2>/dev/null; exit $status; }}\n"
)


class Job:
    """A program that runs on a host."""

    def __init__(self, name: str, shell: "subprocess.Popen[str]", logs: Path, end: float) -> None:
        self._name = name
        self._shell = shell
        self._logs = logs
        self._end = end

    @property
    def output(self) -> str:
        return (self._logs / "stdout").read_text(errors="replace")

    @property
    def errors(self) -> str:
        return (self._logs / "stderr").read_text(errors="replace")

    def await_log(self, words: str, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._wait_until(lambda: words in self.errors or self._shell.poll() is not None, end)
        if self._shell.poll() is not None:
            raise self._failure()

    def finish(self) -> str:
        """Waits for its success, and returns its output."""
        self._wait_until(lambda: self._shell.poll() is not None, self._end)
        if self._shell.returncode != 0:
            raise self._failure()
        return self.output

    def ask_to_stop(self) -> None:
        """Sends it SIGTERM."""
        self._end = min(self._end, time.monotonic() + 2 * STOP_SECONDS)
        if self._shell.stdin:
            self._shell.stdin.close()

    def _wait_until(self, condition: Callable[[], bool], end: float) -> None:
        while not condition():
            if time.monotonic() > end:
                raise BenchError(f"{self._name}: no answer in time")
            time.sleep(0.005)

    def _failure(self) -> BenchError:
        status = self._shell.returncode
        if status == TIMED_OUT:
            return BenchError(f"{self._name} did not finish in time")
        last_words = self.errors.strip().rpartition("\n")[2] or "failed without a word"
        return BenchError(f"{self._name}: {last_words} (exit status {status})")


@dataclass(frozen=True)
class Host:
    name: str
    # With `sh` added, it starts a shell there. Empty for this host.
    prefix: list[str]

    @contextmanager
    def start(self, command: list[str], seconds: float) -> Iterator[Job]:
        """The program has ended when the block has, and in any case after `seconds`."""
        script = SUPERVISOR.format(
            grace=STOP_SECONDS, seconds=math.ceil(seconds), command=shlex.join(command)
        )
        with tempfile.TemporaryDirectory() as folder:
            logs = Path(folder)
            shell = self._open_shell(logs, script)
            name = f"{Path(command[0]).name} on the {self.name} host"
            job = Job(name, shell, logs, time.monotonic() + seconds + 2 * STOP_SECONDS)
            try:
                yield job
            finally:
                job.ask_to_stop()
                try:
                    shell.wait(2 * STOP_SECONDS)
                except subprocess.TimeoutExpired:
                    shell.kill()

    def run(self, command: list[str], seconds: float) -> str:
        with self.start(command, seconds) as job:
            return job.finish()

    def _open_shell(self, logs: Path, script: str) -> "subprocess.Popen[str]":
        with (logs / "stdout").open("w") as output, (logs / "stderr").open("w") as errors:
            try:
                shell = subprocess.Popen(
                    [*self.prefix, "sh"], stdin=subprocess.PIPE, stdout=output, stderr=errors,
                    text=True,
                )
            except OSError as error:
                raise BenchError(f"cannot reach the {self.name} host: {error}") from error
        assert shell.stdin
        try:
            os.write(shell.stdin.fileno(), os.fsencode(script))
        except BrokenPipeError:
            pass  # The prefix has failed already, and its exit status will show that.
        return shell
