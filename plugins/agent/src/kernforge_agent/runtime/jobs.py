"""Background commands. Each has a supervisor process of its own, so it outlives the REPL."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from attrs import frozen

from kernforge import KernforgeError, detached, ids
from kernforge.files import write_atomic
from kernforge.redaction import redact
from kernforge.serial import read_json
from kernforge.storage import now
from kernforge_agent.runtime.session import Session

MAX_RUNNING = 16
_CANCEL_SECONDS = 15


@frozen
class Job:
    """A `stale` job's supervisor ended without a result, as after a reboot."""

    id: str
    command: str
    bundle: str
    status: Literal["running", "completed", "failed", "cancelled", "stale"]
    exit_code: int | None
    started_at: str
    reason: str = ""


class Jobs:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._folder = session.folder / "jobs"

    def start(
        self,
        argv: Sequence[str] | str,
        label: str,
        folder: Path,
        limit_seconds: float,
        bundle: str = "",
        environment: Mapping[str, str] | None = None,
    ) -> Job:
        import psutil

        jobs = self.list()
        if sum(job.status == "running" for job in jobs) >= MAX_RUNNING:
            raise KernforgeError(f"{MAX_RUNNING} jobs are running already: wait, or cancel one")
        id = f"job-{len(list(self._folder.glob('job-*'))) + 1}"
        self._session.log("job", label, id=id, bundle=bundle)
        (self._folder / id).mkdir(parents=True)
        order = {"command": argv, "folder": str(folder), "limit": limit_seconds}
        pid = _launch(self._folder / id, order, environment)
        record = {"command": redact(label), "bundle": bundle, "started_at": now(), "pid": pid}
        try:
            record["born"] = psutil.Process(pid).create_time()
        except psutil.Error:
            record["born"] = 0
        write_atomic(self._folder / id / "job.json", json.dumps(record))
        return self.get(id)

    def get(self, id: str) -> Job:
        jobs = {job.id: job for job in self.list()}
        if jobs and ids.is_latest(id):
            return list(jobs.values())[-1]
        exact = jobs.get(f"job-{id}")  # 1 is not the start of job-10
        return exact or jobs[ids.chosen(jobs, id, "job", "session jobs")]

    def bundle(self, name: str) -> Sequence[Job]:
        jobs = [job for job in self.list() if job.bundle]
        wanted = jobs[-1].bundle if jobs and ids.is_latest(name) else name
        if found := [job for job in jobs if job.bundle == wanted]:
            return found
        raise ids.unknown("bundle", name, "session jobs")

    def output(self, id: str, lines: int = 100) -> str:
        path = self._folder / self.get(id).id / "output.log"
        if not path.exists():
            return ""
        with path.open(encoding="utf-8", errors="replace") as file:
            return "".join(deque(file, lines)).rstrip()

    def cancel(self, id: str, reason: str = "") -> Job:
        job = self.get(id)
        if job.status in ("running", "stale"):
            write_atomic(self._folder / job.id / "cancel", redact(reason))
        deadline = time.monotonic() + _CANCEL_SECONDS
        while (job := self.get(job.id)).status == "running" and time.monotonic() < deadline:
            time.sleep(0.05)
        return job

    def list(self) -> Sequence[Job]:
        """Oldest first."""
        jobs = [_read(path.parent) for path in self._folder.glob("job-*/job.json")]
        return sorted(jobs, key=lambda job: job.started_at)


def unfinished(jobs: Sequence[Job]) -> list[Job]:
    """Those that are running or went wrong, unless the same command was started again."""
    newest = {job.command: job for job in jobs}
    return [job for job in newest.values() if job.status in ("running", "failed", "stale")]


def _launch(folder: Path, order: dict[str, object], environment: Mapping[str, str] | None) -> int:
    return detached.start(
        [sys.executable, "-P", "-m", "kernforge_agent.runtime.supervisor", os.fspath(folder)],
        order,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ).pid


def _read(folder: Path) -> Job:
    record = read_json(folder / "job.json")
    alive = _is_alive(record["pid"], record["born"])  # first: it writes its result, then ends
    if (folder / "result.json").exists():
        result = read_json(folder / "result.json")
    else:
        ended = "cancelled" if (folder / "cancel").exists() else "stale"
        result = {"status": "running" if alive else ended, "exit_code": None, "reason": ""}
    named = {key: record[key] for key in ("command", "bundle", "started_at")}
    return Job(folder.name, **named, **result)


def _is_alive(pid: int, born: float) -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - born) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
