"""Run a command and measure its whole process tree."""

import contextlib
import os
import shlex
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import psutil

SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Run:
    """Times are in seconds. `peak_mib` sums resident sizes, so shared pages count repeatedly."""

    cpu: float
    wall: float
    peak_mib: float
    output: str

    def figures(self) -> dict[str, float]:
        return {
            "cpu": round(self.cpu, 2),
            "wall": round(self.wall, 2),
            "peak_mib": round(self.peak_mib),
        }


class TreeSampler(threading.Thread):
    """Polls a process and its descendants for memory and CPU time until `finished` is set."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.root = psutil.Process(pid)
        self.finished = threading.Event()
        self.peak_bytes = 0
        self.cpu: dict[psutil.Process, float] = {}

    def run(self) -> None:
        while not self.finished.is_set():
            with contextlib.suppress(psutil.Error):
                self._sample([self.root, *self.root.children(recursive=True)])
            self.finished.wait(SAMPLE_SECONDS)

    def _sample(self, processes: list[psutil.Process]) -> None:
        resident = 0
        for process in processes:
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                self.cpu[process] = times.user + times.system
                resident += process.memory_info().rss
        self.peak_bytes = max(self.peak_bytes, resident)


def reaped_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(command: list[str], environment: dict[str, str] | None = None) -> Run:
    """Run `command` with `environment` added to ours, and exit if it fails."""
    cpu_before, started = reaped_cpu(), time.perf_counter()
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | (environment or {}),
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error}")
    sampler = TreeSampler(process.pid)
    sampler.start()
    output, errors = process.communicate()
    wall = time.perf_counter() - started
    sampler.finished.set()
    sampler.join()
    if process.returncode:
        sys.exit(f"{shlex.join(command)} exited with {process.returncode}:\n{errors[-2000:]}")
    # Both are lower bounds. The system's count is exact, but omits workers that nobody waited
    # for and is zero on Windows; sampling misses the last moments of each process.
    cpu = max(reaped_cpu() - cpu_before, sum(sampler.cpu.values()))
    return Run(cpu, wall, sampler.peak_bytes / 2**20, output)


def split_command(text: str) -> list[str]:
    """Split a command line, keeping the backslashes of Windows paths."""
    return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
