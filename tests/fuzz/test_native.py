"""Real builds with clang: what the shim catches, what it leaves alone, and a crash's life."""

import subprocess

from kernforge.records import EVIDENCE, FINDINGS, Evidence
from kernforge.storage import Query
from kernforge.testing import require_program
from kernforge_fuzz import inputs, runs


def test_every_broken_contract_is_found_and_none_once_fixed(native):
    run = native.hunt_marked("contracts.c", "Control")
    assert native.plausible(run) == native.marked("contracts.c")
    assert run["native"]["status"] == "confirmed"
    assert not run["native"]["stand_ins"]
    freed = next(c for c in run["native"]["crashes"] if c["class"] == "use-after-free")
    assert [call["code"] for call in freed["calls"]] == ["0x222020", "0x222024", "0x222028"]
    assert "heap-use-after-free" in (native.root / freed["report"]).read_text()

    fixed = native.fuzz("Control", "--no-source-scan", "-D", "FIXED", seconds=1)["native"]
    assert (fixed["status"], fixed["crashes"], fixed["caveats"]) == ("clean", [], [])
    assert fixed["reached"] > 100


def test_callbacks_and_other_entry_points_set_state_and_find_bugs(native):
    run = native.hunt_marked("callbacks.cpp", "Log::Add")
    assert native.plausible(run) == native.marked("callbacks.cpp")
    assert not run["native"]["stand_ins"]

    fixed = native.fuzz("Log::Add", "--no-source-scan", "-D", "FIXED", seconds=1)["native"]
    assert (fixed["status"], fixed["crashes"], fixed["caveats"]) == ("clean", [], [])


def test_common_routines_are_modelled(native):
    run = native.hunt_marked("routines.c", "Control")
    assert run["native"]["stand_ins"] == []
    assert set(run["native"]["caveats"]) <= {runs._NOT_AGAIN}
    assert native.plausible(run) == native.marked("routines.c")


def test_a_pointer_that_the_harness_made_up_confirms_nothing(native):
    source = """
        struct RING { char *Bytes; };
        struct Tool {
            void Poke(RING *Ring, unsigned char At) { if (Ring->Bytes) Ring->Bytes[At] = 1; }
        };
    """
    native.project.write("ring.cpp", source)
    assert native.fuzz("Poke", seconds=1)["native"]["status"] == "spurious"


def test_a_handler_without_its_dispatcher_gets_its_own_transfer_method(native, promised):
    source = """
        #include <ntddk.h>
        void Fill(PIRP Irp, PIO_STACK_LOCATION Stack) {
            ULONG size = Stack->Parameters.DeviceIoControl.OutputBufferLength;
            RtlZeroMemory(Irp->AssociatedIrp.SystemBuffer, size);
        }
    """
    native.project.write("fill.c", source)
    native.json("fuzz-func", "Fill", "--no-source-scan")
    run = promised("fuzz-func continue", native.json("fuzz-func", "continue", "--seconds", "1"))
    assert run["native"]["status"] == "clean"


def test_a_driver_may_define_every_form_of_new_and_delete(native):
    source = """
        #include <ntddk.h>
        void *operator new(size_t size) { return ExAllocatePool2(POOL_FLAG_PAGED, size, 'tseT'); }
        void *operator new[](size_t size) { return ExAllocatePool2(POOL_FLAG_PAGED, size, 'tseT'); }
        void operator delete(void *block) { ExFreePool(block); }
        void operator delete[](void *block) { ExFreePool(block); }
        void Keep(unsigned char At) {
            delete new int;
            char *table = new char[200];
            if (!table) return;
            table[200 + At % 8] = 1;
            delete[] table;
        }
    """
    native.project.write("pool.cpp", source)
    result = native.fuzz("Keep", "--no-source-scan", seconds=1)["native"]
    assert (result["blockers"], result["stand_ins"]) == ([], [])
    assert [(each["class"], each["line"]) for each in result["crashes"]] == [("buffer-length", 11)]


def test_microsofts_dialect_keeps_its_meaning(native):
    native.add("dialect.c")
    [crash] = native.fuzz("Check", seconds=1)["native"]["crashes"]
    lines = (native.root / "dialect.c").read_text().splitlines()
    assert "REACHED" in lines[crash["line"] - 1], crash


def test_repairs_are_listed_and_their_crashes_are_spurious(native):
    native.add("framework.cpp")
    run = native.fuzz("OnControl", "--no-source-scan")
    result = run["native"]
    assert native.plausible(run) == native.marked("framework.cpp")
    assert {(each["name"], each["failure"]) for each in result["stand_ins"]} == {
        ("gadget.h", "missing-include"),
        ("framework.tmh", "missing-include"),
        ("TraceEvents", "wdk-macro"),
        ("GADGET_INFO", "wdk-macro"),
        ("GADGET_FAST", "wdk-macro"),
        ("GadgetLookUp", "unresolved-symbol"),
        ("Odd at framework.cpp:32", "missing-include"),
    }
    assert result["repair_rounds"] == 3
    [spurious] = [crash for crash in result["crashes"] if crash["feasibility"] == "spurious"]
    assert (spurious["function"], spurious["finding_id"]) == ("Ask", "")
    assert "GadgetLookUp" in spurious["doubt"]
    assert result["caveats"] == ["Inputs ended at code that was not built: framework.cpp:32."]


def test_a_target_that_no_input_gets_through_is_blocked(native):
    native.project.write("a.c", "#include <ntddk.h>\nvoid Parse(PIRP Irp) { Irp->Missing = 1; }\n")
    result = native.fuzz("Parse", seconds=1)["native"]
    assert (result["status"], result["reached"]) == ("blocked", 0)
    assert "a.c:2: no member named 'Missing'" in result["blockers"][0]["message"]


def test_a_plain_parser_gets_an_exact_buffer(native):
    source = """
        int Sum(_In_reads_bytes_(Length) const unsigned char *Data, unsigned long Length, int Mode)
        {
            return Length >= 4 && Mode == 0x5EED1234 ? Data[Data[0]] : 0;
        }
    """
    native.project.write("größe 1/parser.c", source.replace("\n", "\r\n").encode("utf-16"))
    [crash] = native.hunt("Sum", until=native.plausible)["native"]["crashes"]
    assert (crash["class"], crash["file"], crash["line"]) == (
        "buffer-length",
        "größe 1/parser.c",
        4,
    )
    [call] = inputs.decode((native.root / crash["input"]).read_bytes())
    assert call.data.startswith(bytes.fromhex("3412ed5e"))


def test_a_finding_becomes_a_test_that_passes_once_it_is_fixed(native, promised):
    native.add_example()
    storage = native.project.app().storage
    outcome = native.run("fuzz-func", "ChannelLoadCurve", "--native", "--seconds", "1", "--json")
    assert "executes it on this machine" in outcome.err
    run = outcome.json
    [crash] = run["native"]["crashes"]
    assert crash["class"] == "integer-overflow"  # the cause, which the scan names
    assert crash["finding_id"] in [each["finding_id"] for each in run["scenarios"]]
    assert storage.get(FINDINGS, crash["finding_id"]).data["status"] == "native-confirmed"
    evidence = Evidence.of(storage.get(EVIDENCE, crash["evidence_id"]))
    assert (evidence.kind, evidence.category, evidence.outcome) == (
        "fuzz_native_result",
        "driver",
        "failed",
    )

    padded = native.root / crash["input"]
    small = padded.read_bytes()
    padded.write_bytes(inputs.encode([inputs.Call(1, data=b"padding")]) + small)
    minimized = promised("fuzz-func minimize", native.json("fuzz-func", "minimize"))
    assert len(minimized["native"]["crashes"][0]["calls"]) == 1
    assert padded.read_bytes() == small
    replayed = native.run("fuzz-func", "repro", "--json")
    promised("fuzz-func repro", replayed.json)
    assert replayed.status == 1

    def steps(*changed):
        found = native.project.app().collect("kernforge_verifiers", changed=changed, full=False)
        return [step for step in found if "fuzz" in step.tags]

    assert not steps("channel.c")
    native.run("trust")
    assert not steps("README.md")
    [step] = steps("channel.c")
    subprocess.run(
        [require_program("git"), "apply", "-p3", "fix.patch"], cwd=native.root, check=True
    )
    assert step.run().status == "passed"
    assert storage.get(FINDINGS, crash["finding_id"]).data["status"] == "fixed"
    outcomes = [each.data["outcome"] for each in storage.find(Query(EVIDENCE, order="oldest"))]
    assert outcomes == ["failed", "passed"]
