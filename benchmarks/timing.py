"""Timing a function or a program, and tabulating ratios against their targets."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

BELIEFMAP = (sys.executable, "-m", "beliefmap")

# The first two slow NumPy, and the last slows imports.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

# A child's peak memory starts at its parent's, so programs are started from a bare interpreter.
_LAUNCHER = """
import json, os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(json.dumps([usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss]))
sys.exit(status != 0)
"""


@dataclass(frozen=True, order=True)
class Cost:
    cpu: float  # seconds, over all threads
    wall: float  # seconds
    memory: int  # peak resident bytes

    def __str__(self) -> str:
        return f"{self.cpu:.1f} s CPU, {self.wall:.1f} s wall, {self.memory >> 20} MiB"


def time_call(function: Callable[[], object], repeats: int = 3) -> Cost:
    """The cheapest of `repeats` calls, which leaves out compilation. Memory is this process's peak so far."""

    def once() -> Cost:
        cpu, wall = time.process_time(), time.perf_counter()
        function()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        return Cost(cpu, wall, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT)

    return min(once() for _ in range(repeats))


def time_program(command: Sequence[object], repeats: int = 1, env: Mapping[str, str] | None = None) -> Cost:
    """The cheapest of `repeats` runs, child processes included. `env` adds to the environment."""
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | dict(env or {})
    arguments = [str(argument) for argument in command]

    def once() -> Cost:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *arguments]
        done = subprocess.run(launch, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{done.stderr}")
        cpu, wall, memory = json.loads(done.stdout)
        return Cost(cpu, wall, memory * _RSS_UNIT)

    return min(once() for _ in range(repeats))


@dataclass(frozen=True)
class Row:
    """`ratio` is our speed over the peer's, or with `at_most` our cost over the peer's."""

    work: str
    peer: str
    ratio: float
    target: float
    at_most: bool = False
    detail: str = ""

    @property
    def holds(self) -> bool:
        return self.ratio <= self.target if self.at_most else self.ratio >= self.target

    def __str__(self) -> str:
        target = f"{'≤' if self.at_most else '≥'} {self.target:g}×"
        measured = f"{self.ratio:.{2 if self.ratio < 10 else 0}f}×"
        return f"| {' | '.join([self.work, self.peer, self.detail, measured, target, 'yes' if self.holds else 'NO'])} |"


def print_rows(rows: Iterable[Row]) -> bool:
    """Print a Markdown table as its rows are measured, and say whether all of them hold."""
    print("| Work | Peer | Ours / the peer's | Ratio | Target | Holds |\n|---|---|---|---|---|---|")
    all_hold = True
    for row in rows:
        print(row, flush=True)
        all_hold &= row.holds
    return all_hold
