"""The fuzzer's rows of docs/limits.md. Those of the shim are tried on a real build."""

import json
import struct
import sys

import pytest

from kernforge import KernforgeError
from kernforge_fuzz import inputs, planning, seeds
from kernforge_fuzz.campaign import page
from kernforge_fuzz.campaign.model import Campaign
from kernforge_fuzz.inputs import Call
from kernforge_fuzz.model import FunctionCoverage, Native
from kernforge_fuzz.native import process, repair, session, toolchain, triage

# Each control code does something `count` times, and then shows with a bugcheck that it got there.
DRIVER = """
#include <ntddk.h>
static KSPIN_LOCK Locks[64];
static WORK_QUEUE_ITEM Items[64];
static ULONG Calls;
static void Work(PVOID context) {}

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    ULONG size = stack->Parameters.DeviceIoControl.InputBufferLength;
    ULONG count = size < 4 ? 0 : *(ULONG *)Irp->AssociatedIrp.SystemBuffer;
    KIRQL irql;
    switch (stack->Parameters.DeviceIoControl.IoControlCode) {
    case 0x222000:
        while (count--) ExAllocatePool2(POOL_FLAG_NON_PAGED, 1, 'tseT');
        KeBugCheck(1);
    case 0x222004:
        for (count %= 64; count--;) KeAcquireSpinLock(&Locks[count], &irql);
        KeBugCheck(1);
    case 0x222008:
        for (count %= 64; count--;) {
            ExInitializeWorkItem(&Items[count], Work, NULL);
            ExQueueWorkItem(&Items[count], DelayedWorkQueue);
        }
        KeBugCheck(1);
    case 0x22200C:
        if (ExAllocatePool2(POOL_FLAG_NON_PAGED, count, 'tseT')) KeBugCheck(1);
        break;
    case 0x222010:
        if (++Calls == count) KeBugCheck(1);
        break;
    case 0x222014:
        while (count--) Calls = 0;
        KeBugCheck(1);
    case 0x222018: /* a square, so that only a test finds the way in */
        if (count * count == 54321u * 54321u) for (;;) {}
        break;
    }
    Irp->IoStatus.Status = STATUS_SUCCESS;
    Irp->IoStatus.Information = 0;
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}
"""
ALLOCATE, LOCK, QUEUE, POOL, COUNT, TOUCH, SPIN = range(0x222000, 0x22201C, 4)
linux = pytest.mark.skipif(sys.platform != "linux", reason="the shim runs on Linux")


def call(code, count, size=4, **fields):
    return Call(code, size, data=struct.pack("<I", count), **fields)


@pytest.fixture
def built(native, monkeypatch):
    """A session whose fuzzers are linked and have not run."""
    sessions = []
    monkeypatch.setattr(session._Session, "run", lambda s, _: sessions.append(s) or Native("clean"))
    native.project.write("a.c", DRIVER)
    result = native.fuzz("Control", "--no-source-scan")["native"]
    assert (result["blockers"], result["stand_ins"]) == ([], [])
    return sessions[0]


@linux
def test_what_one_input_may_do(limits, built):
    blocks, locks, items = limits("Held at once")
    (calls, _, repeats), [accesses] = limits("One input"), limits("Memory accesses")
    [pool], [transfer] = limits("A pool request"), limits("A buffered or direct")

    def outcomes(*rows):
        outputs = built.fuzzers["address"].replay([inputs.encode(row) for row in rows])
        assert [each.status for each in outputs] == [0] * len(rows)
        return [[report.bug_class for report in each.reports()] for each in outputs]

    [reached] = outcomes([call(COUNT, 1)])
    assert reached
    for within, past in (
        ([call(ALLOCATE, blocks - 100)], [call(ALLOCATE, blocks + 1)]),  # the shim holds a few
        ([call(LOCK, locks)], [call(LOCK, locks + 1)]),
        ([call(QUEUE, items)], [call(QUEUE, items + 1)]),
        ([call(POOL, pool)], [call(POOL, pool + 1)]),
        ([call(COUNT, 1, transfer)], [call(COUNT, 1, transfer + 1)]),
        ([call(COUNT, calls)] * calls, [call(COUNT, calls + 1)] * (calls + 1)),
        ([call(COUNT, repeats, repeat=repeats - 1)], [call(COUNT, repeats + 1, repeat=repeats)]),
    ):
        assert outcomes(within, past) == [reached, []], past
    assert outcomes([call(TOUCH, accesses // 8)], [call(TOUCH, accesses + 1)]) == [
        reached,
        ["hang"],
    ]


@linux
def test_the_time_memory_and_crashes_of_a_run(limits, built, monkeypatch):
    assert limits("Time for one input") == [process.INPUT_SECONDS]
    assert limits("Memory of a native run") == [built.job.memory_mb]
    assert limits("Waiting for CPU time") == [session.MAX_WAIT_SECONDS]
    assert limits("Crashes kept") == [triage.MAX_CRASHES]
    fuzzer, endless = built.fuzzers["address"], [inputs.encode([call(SPIN, 54321)])]

    # An hour of CPU time is asked for, and the wait for it ends after a second.
    monkeypatch.setattr(session, "MAX_WAIT_SECONDS", 1 - 3600)
    monkeypatch.setattr(session, "LINGER_SECONDS", 0)
    monkeypatch.setattr(triage, "MAX_CRASHES", 1)
    output = built._fuzz("address", 3600)
    assert (output.status, len(output.reports()) > 1, len(built.crashes)) == (0, True, 1)

    with monkeypatch.context() as patch:
        patch.setattr(process, "INPUT_SECONDS", 1)
        [late] = fuzzer.replay(endless)
    assert late.status and "libFuzzer: timeout" in late.text
    monkeypatch.setattr(fuzzer, "_memory_mb", 1)
    [large] = fuzzer.replay(endless)
    assert large.status and "out-of-memory" in large.text


@linux
def test_repairs_run_out(limits, native, monkeypatch):
    assert limits("Repairs of one file") == [repair.MAX_PASSES]
    monkeypatch.setattr(repair, "MAX_PASSES", 0)
    native.project.write("a.c", "#include <ntddk.h>\nvoid Parse(PIRP Irp) { Irp->Missing = 1; }\n")
    result = native.fuzz("Parse", "--no-source-scan")["native"]
    assert (result["status"], result["stand_ins"]) == ("blocked", [])


def test_a_compiler_that_never_ends(limits, monkeypatch):
    assert limits("One run of the compiler") == [toolchain._TOOL_SECONDS]
    monkeypatch.setattr(toolchain, "_TOOL_SECONDS", 0.1)
    with pytest.raises(KernforgeError, match="did not finish"):
        toolchain.run_tool([sys.executable, "-c", "import time; time.sleep(20)"])


def test_too_many_seconds(limits, bench):
    [most] = limits("`--seconds`")
    refused = bench.run("fuzz-func", "Control", "--seconds", most + 1)
    assert (refused.status, str(most) in refused.err) == (2, True)


def test_a_plan_is_cut(limits, bench, monkeypatch):
    bounds = [(planning, "MAX_OBSERVATIONS"), (seeds, "MAX_WORDS")]
    bounds += [(seeds, "MAX_SEQUENCES"), (seeds, "_MAX_CROSSINGS"), (seeds, "_MAX_SEEDED_CODES")]
    assert limits("A plan") == [getattr(*each) for each in bounds]
    for each in bounds:
        monkeypatch.setattr(*each, 2)
    bench.project.write("a.c", DRIVER)
    run = bench.json("fuzz-func", "Control", "--no-source-scan")
    folder = (bench.root / run["artifacts"]["plan.json"]).parent
    seeded = {
        inputs.decode(each.read_bytes())[0].code for each in folder.glob("corpus/seed-plain*")
    }
    words = (folder / "dict.txt").read_bytes().splitlines()
    kept = (run["code_observations"], words, list(folder.glob("corpus/sequences/*")), seeded)
    assert list(map(len, kept)) == [2] * 4


def test_too_much_to_ingest(limits, bench):
    [files], [lines] = limits("Files in one `ingest`"), limits("Lines in an `llvm-cov")
    for number in range(files + 1):
        bench.project.write(f"logs/{number}.log", "")
    file = {"filename": "a.c", "segments": [[1, 1, 1, 1, 1], [lines + 2]]}
    bench.project.write("export.json", json.dumps({"data": [{"files": [file]}]}))
    for name, figure in (("logs", files), ("export.json", lines)):
        refused = bench.run("fuzz-campaign", "ingest", name)
        assert (refused.status, f"{figure:,}" in refused.err) == (2, True)


def test_source_on_the_coverage_page(limits, bench, monkeypatch):
    assert limits("Source in `coverage.html`") == [page.MAX_LINES]
    monkeypatch.setattr(page, "MAX_LINES", 3)
    bench.project.write("a.c", "shown();\n" * 3 + "hidden();\n")
    bench.project.write("b.c", "hidden();\n")
    coverage = [FunctionCoverage("A", "a.c", (1, 4)), FunctionCoverage("B", "b.c", (1,))]
    html = page.coverage_page(bench.project.app(), Campaign("fc-1", "one", ""), coverage)
    assert (html.count("shown();"), html.count("hidden();")) == (3, 0)
