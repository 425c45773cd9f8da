"""Campaigns: real runs, and files from other tools.

The clang and llvm-cov files are made by those programs. The Windows ones cannot be, so they are
written here after the formats' layouts.
"""

import struct
import subprocess

import pytest

from kernforge.records import EVIDENCE
from kernforge.storage import Query
from kernforge.testing import require_program
from kernforge_fuzz.campaign import operations

PARSER = """\
int Unused(int x)
{
    return x + 1;
}
int Parse(const char *data, unsigned long size)
{
    return size > 1 ? data[size] : 0;
}
"""
HARNESS = """\
int Parse(const char *, unsigned long);
int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { Parse(data, size); return 0; }
"""
ASAN_ON_WINDOWS = r"""==42==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1234
READ of size 1 at 0x1234 thread T0
    #0 0x7ff6aa in __asan_memcpy D:\llvm\asan_interceptors.cpp:22
    #1 0x7ff6ab in Parse C:\Users\A B\driver\Parser.c:7
"""
APPLICATION_VERIFIER = r"""<avrf:logfile xmlns:avrf="Application Verifier"><avrf:logSession>
<avrf:logEntry Time="t" LayerName="Heaps" StopCode="0x7" Severity="Error">
<avrf:message>Heap block already freed &lt;b&gt;.</avrf:message><avrf:stackTrace>
<avrf:trace>ntdll!RtlFreeHeap+2e ( @ 0)</avrf:trace>
<avrf:trace>client!Unused+1a (c:\driver\parser.c @ 3)</avrf:trace>
</avrf:stackTrace></avrf:logEntry></avrf:logSession></avrf:logfile>"""
DRIVER_VERIFIER = r"""DRIVER_VERIFIER_DETECTED_VIOLATION (c4)
Arguments:
Arg1: 0000000000000062, A driver has forgotten to free its pool allocations prior to unloading.
FAULTING_SOURCE_FILE:  c:\driver\parser.c
FAULTING_SOURCE_LINE_NUMBER:  7
SYMBOL_NAME:  parser!Parse+42
"""


def minidump() -> bytes:
    name = "C:\\bin\\client.exe".encode("utf-16-le")
    header = struct.pack("<4sIII16x", b"MDMP", 0xA793, 2, 32)
    directory = struct.pack("<6I", 6, 168, 56, 4, 112, 224)
    exception = struct.pack("<IIIIQQ136x", 1, 0, 0xC0000005, 0, 0, 0x140001234)
    modules = struct.pack("<IQIIII84x", 1, 0x140000000, 0x9000, 0, 0, 336)
    return header + directory + exception + modules + struct.pack("<I", len(name)) + name


@pytest.fixture
def parser(bench):
    bench.project.write("parser.c", PARSER)
    return bench


def ingest(bench, name, content):
    bench.project.write(name, content)
    return bench.json("fuzz-campaign", "ingest", name)


@pytest.mark.parametrize(
    ("content", "kind", "expected"),
    [
        (
            ASAN_ON_WINDOWS,
            "sanitizer-report",
            ("open", "buffer-length", "parser.c:7", "heap-buffer"),
        ),
        (
            ASAN_ON_WINDOWS.replace("\n", "\r\n").encode("utf-16"),
            "sanitizer-report",
            ("open", "buffer-length", "parser.c:7", ""),
        ),
        (
            ASAN_ON_WINDOWS.replace("in Parse", "in LLVMFuzzerTestOneInput"),
            "sanitizer-report",
            ("spurious", "buffer-length", "", ""),
        ),
        (
            "parser.c:3:14: runtime error: signed integer overflow: 1 + 2",
            "sanitizer-report",
            ("open", "integer-overflow", "parser.c:3", ""),
        ),
        (
            APPLICATION_VERIFIER,
            "application-verifier",
            ("open", "double-free", "parser.c:3", "0x7"),
        ),
        (
            "VERIFIER STOP 0000000000000300: pid 0x1F4: Invalid handle.",
            "application-verifier",
            ("needs-triage", "verifier-stop", "", "0x300"),
        ),
        (
            DRIVER_VERIFIER,
            "driver-verifier",
            ("open", "verifier-stop", "parser.c:7", "violation 0x62"),
        ),
        (
            struct.pack("<8s48xI4x4Q", b"PAGEDU64", 0xD5, 1, 2, 3, 4),
            "crash-dump",
            ("needs-triage", "use-after-free", "", "0xd5"),
        ),
        (
            struct.pack("<8s32x5I", b"PAGEDUMP", 0xC4, 0x62, 2, 3, 4),
            "crash-dump",
            ("needs-triage", "verifier-stop", "", "violation 0x62"),
        ),
        (
            minidump(),
            "crash-dump",
            ("needs-triage", "unhandled-exception", "", "0xc0000005 at client.exe+0x1234"),
        ),
    ],
    ids=range(10),
)
def test_crashes_from_other_tools(parser, content, kind, expected):
    campaign = ingest(parser, "report", content)
    [finding] = campaign["findings"]
    assert campaign["run_artifacts"][0]["kind"] == kind
    assert (finding["status"], finding["crash_class"], finding["source_anchor"]) == expected[:3]
    assert expected[3] in finding["suspected_invariant"]
    assert bool(finding["evidence_ids"]) == (finding["status"] == "open")


def test_duplicates_merge_and_a_file_counts_once(parser):
    ingest(parser, "a.log", ASAN_ON_WINDOWS)
    ingest(parser, "copy.log", ASAN_ON_WINDOWS)
    deeper = ASAN_ON_WINDOWS + "    #2 0x7ff6ac in Unused C:\\driver\\parser.c:3\n"
    [finding] = ingest(parser, "b.log", deeper)["findings"]
    assert (finding["duplicate_count"], finding["sources"]) == (1, ["a.log", "b.log"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hello", "it is not a libFuzzer log"),
        (b"MDMP\0\0", "cut short"),
        ('{"data": [{"files": 3}]}', "damaged"),
        ("SF:parser.c\nDA:x,y", "damaged"),
        (
            '{"data": [{"files": [{"filename": "a", "segments": [[1,1,1,1,1], [2000002]]}]}]}',
            "more than 2,000,000 lines",
        ),
        (b"\0\1\2\0\0\0\7", "binary"),
    ],
)
def test_a_bad_file_is_refused_and_takes_nothing_with_it(parser, content, message):
    parser.project.write("good.log", ASAN_ON_WINDOWS)
    parser.project.write("bad", content)
    outcome = parser.run("fuzz-campaign", "ingest", "good.log", "bad")
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert parser.json("fuzz-campaign", "show")["findings"] == []


def test_too_many_files_are_refused(parser):
    for number in range(1001):
        parser.project.write(f"logs/{number}.log", "")
    assert "the most at one time is 1,000" in parser.run("fuzz-campaign", "ingest", "logs").err


def test_what_clang_and_llvm_cov_write(parser, tmp_path):
    def tool(name, *arguments):
        command = [require_program(name), *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "harness.c").write_text(HARNESS)
    (tmp_path / "short").write_text("x")
    flags = ("-g", "-fsanitize=fuzzer,address", "-fprofile-instr-generate", "-fcoverage-mapping")
    tool("clang", *flags, "harness.c", parser.root / "parser.c", "-o", "target")
    log = tool("setarch", "-R", "./target", "-seed=1", "-max_total_time=5").stderr
    campaign = ingest(parser, "fuzz.log", log)
    assert campaign["run_artifacts"][0]["facts"]["edges"] > 0
    assert campaign["findings"][0]["source_anchor"] == "parser.c:7"

    tool("setarch", "-R", "./target", "short")
    tool("llvm-profdata", "merge", "default.profraw", "-o", "p")
    for form in (
        ["show"],
        ["report"],
        ["export"],
        ["export", "-summary-only"],
        ["export", "-format=lcov"],
    ):
        text = tool("llvm-cov", *form, "target", "-instr-profile=p").stdout
        artifact = ingest(parser, "coverage", text)["run_artifacts"][-1]
        assert artifact["percent"] == {"parser.c": 50.0}, form
    gaps = parser.json("fuzz-campaign", "show")["coverage_gaps"]
    assert gaps == [{"function": "Unused", "file": "parser.c", "reason": "it never ran"}]

    assert (
        ingest(parser, "more.info", "SF:/ci/parser.c\nDA:2,1\nDA:3,1\nDA:4,1\n")["coverage_gaps"]
        == []
    )
    query = Query(EVIDENCE, labels=("kind:fuzz_coverage_gap", "subject:unused"), order="oldest")
    assert [each.data["outcome"] for each in parser.project.app().storage.find(query)] == [
        "",
        "passed",
    ]


def test_planning_promotes_seeds_and_attaches_the_users_run(bench):
    bench.add_example()
    assert bench.json("fuzz-campaign")["next_steps"] == ["kernforge fuzz-campaign run"]
    own = bench.json("fuzz-func", "ChannelSetLabel")
    campaign = bench.json("fuzz-campaign", "run", "--no-native", "--limit", "1")
    assert [each["function"] for each in campaign["seed_targets"]] == [
        "ChannelSetLabel",
        "HubDeviceControl",
    ]
    assert campaign["function_runs"][0] == own["id"]
    assert any(f"{own['id']}/scenario-01-" in seed for seed in campaign["seed_artifacts"])
    assert all((bench.root / seed).is_file() for seed in campaign["seed_artifacts"])
    bench.project.write("headers/more.h", "")
    assert bench.json("fuzz-campaign", "new", "second", "-I", "headers")["include_dirs"] == [
        "headers"
    ]
    assert len(bench.json("fuzz-campaign", "list", "--limit", "1")["campaigns"]) == 1
    assert [each["name"] for each in bench.json("fuzz-campaign", "list")["campaigns"]] == [
        "second",
        "workspace",
    ]


def test_an_ingested_report_keeps_its_fields(parser, promised):
    promised("fuzz-campaign ingest", ingest(parser, "asan.log", ASAN_ON_WINDOWS))


def test_two_jobs_share_a_budget_and_the_rest_waits(native):
    native.add("minifilter.c")
    campaign = native.json("fuzz-campaign", "run", "--jobs", "2", "--seconds", "1")
    assert campaign["status"] == "out-of-time"
    assert [each["done"] for each in campaign["seed_targets"]] == [True, True, False]
    assert {each["target"] for each in campaign["findings"]} == {"OnMessage", "BeforeCreate"}


def test_an_interrupted_campaign_resumes_and_its_page_shows_the_crashes(native, page, monkeypatch):
    native.add("minifilter.c")
    real, calls = operations._fuzz_in_time, []

    def interrupted(task):
        calls.append(task[0].recipe.target[0])
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real((task[0]._replace(seconds=1), float("inf")))

    monkeypatch.setattr(operations, "_fuzz_in_time", interrupted)
    assert native.run("fuzz-campaign", "run", "--jobs", "1").status == 130
    assert native.json("fuzz-campaign", "show")["status"] == "interrupted"
    campaign = native.json("fuzz-campaign", "run", "--jobs", "1")
    assert calls == ["OnMessage", "BeforeCreate", "BeforeCreate", "OnConnect"]
    assert campaign["status"] == "complete"
    found = {
        (f["crash_class"], int(f["source_anchor"].split(":")[1])) for f in campaign["findings"]
    }
    assert found == native.marked("minifilter.c")

    page.goto((native.root / campaign["artifacts"]["coverage.html"]).as_uri())
    assert page.locator("#findings .badge.open").count() == 3
    assert page.locator("tr.crash:visible").count() == 3
    assert "FltGetFileNameInformation" in page.locator('[id="minifilter.c:11"].ran').inner_text()

    source = native.root / "minifilter.c"
    broken = source.read_text()
    run = campaign["seed_targets"][0]["run_id"]
    for text, status in ((broken.replace("*(NTSTATUS *)In", "0"), "fixed"), (broken, "reopened")):
        source.write_text(text)
        assert native.run("fuzz-func", "repro", run).status == (status != "fixed")
        findings = native.json("fuzz-campaign", "show")["findings"]
        assert [f["status"] for f in findings if f["target"] == "OnMessage"] == [status]
