"""Against a real cluster of worker processes on loopback."""

import logging
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from kernforge import KernforgeError
from kernforge.testing import require_program
from kernforge_dask import tasks

EXAMPLE = Path(__file__).parents[2] / "examples" / "sensorhub"
QUIET = {"dashboard_address": "127.0.0.1:0", "host": "127.0.0.1", "silence_logs": logging.CRITICAL}
HANDLER = """
NTSTATUS Handle{n}(PDEVICE_OBJECT Device, PIRP Irp) {{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    UCHAR local[{n} + 8];
    switch (stack->Parameters.DeviceIoControl.IoControlCode) {{
    case CTL_CODE(0x22, 0x800 + {n}, METHOD_BUFFERED, FILE_ANY_ACCESS):
        RtlCopyMemory(local, Irp->AssociatedIrp.SystemBuffer,
                      stack->Parameters.DeviceIoControl.InputBufferLength);
    }}
    return STATUS_SUCCESS;
}}
"""


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=2, **QUIET) as running:
        yield running


@pytest.fixture
def remote(project, cluster, monkeypatch):
    cluster.wait_for_workers(2, timeout=120)  # one that a test killed takes a while to restart
    project.plugins = ["dask", "scan", "analysis", "fuzz"]
    monkeypatch.setenv("KERNFORGE_DASK_SCHEDULER", cluster.scheduler_address)
    monkeypatch.setenv("KERNFORGE_JOBS", "2")
    return project


def killing_a_busy_worker(cluster, work):
    """The result of `work()`, during which a worker that has a task is killed."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while not (busy := [w for w in list(cluster.scheduler.workers.values()) if w.processing]):
            assert not running.done(), f"nothing ran on the cluster: {running.result()}"
            time.sleep(0.005)
        psutil.Process(cluster.workers[busy[0].name].pid).kill()
        return running.result()


@pytest.mark.parametrize(
    ("command", "field"),
    [(("scan", "--no-cache"), "findings"), (("analyze-project", "--no-cache"), "ioctls")],
)
def test_results_equal_a_local_runs_even_if_a_worker_is_killed(remote, cluster, command, field):
    for n in range(210):
        remote.write(f"unit{n}.c", HANDLER.format(n=n))
    shared = killing_a_busy_worker(cluster, lambda: remote.run(*command, "--json").json)
    local = remote.run(*command, "--jobs", "1", "--json").json
    assert len(local[field]) >= 210
    assert shared[field] == local[field]
    assert not list(remote.root.glob(".kernforge/dask-*"))


def test_a_campaign_finishes_on_the_cluster_though_a_worker_is_killed(remote, cluster):
    require_program("clang")
    shutil.copytree(EXAMPLE, remote.root, dirs_exist_ok=True)
    arguments = ("fuzz-campaign", "run", "--native", "--seconds", "8", "--limit", "2", "--json")
    campaign = killing_a_busy_worker(cluster, lambda: remote.run(*arguments).json)
    assert campaign["status"] == "complete"
    assert "ChannelSetLabel" in str(campaign["findings"])


def test_tasks_run_in_other_processes_and_their_errors_come_back(remote):
    with remote.app().executor() as executor:
        assert executor.submit(os.getpid).result() != os.getpid()
        assert list(executor.map(pow, range(5), [2] * 5, chunksize=2)) == [0, 1, 4, 9, 16]
        with pytest.raises(FileNotFoundError):
            executor.submit(os.stat, remote.root / "absent").result()
    assert "2 workers ready" in remote.run("doctor").out


def test_a_worker_that_sees_something_else_says_what(remote):
    with remote.app().executor() as executor:
        expected = executor._expected
        for change, cause in [
            ({"marker": "absent"}, "share the workspace"),
            ({"packages": (("kernforge-scan", "0.0"),)}, "needs kernforge-scan 0.0"),
            ({"python": (2, 7)}, "needs Python 2.7"),
        ]:
            with pytest.raises(KernforgeError, match=cause):
                tasks.check(expected._replace(**change))


@pytest.mark.limit
def test_a_cluster_with_no_worker_or_no_scheduler_is_a_clear_error(remote, monkeypatch):
    monkeypatch.setenv("KERNFORGE_DASK_WAIT_SECONDS", "3")
    with LocalCluster(n_workers=0, **QUIET) as empty:
        monkeypatch.setenv("KERNFORGE_DASK_SCHEDULER", empty.scheduler_address)
        with remote.app().executor() as executor:
            with pytest.raises(KernforgeError, match="has had no worker"):
                executor.submit(int).result()
            waiting = executor.submit(int)
            empty.close()
            with pytest.raises(KernforgeError, match="went away"):
                waiting.result()
    assert "cannot be reached" in remote.run("doctor").out
