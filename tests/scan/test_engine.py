"""What holds of every scan: stable results, real values, models, caching and extension."""

import re
from pathlib import Path
from typing import ClassVar

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernforge import KernforgeError, hookimpl
from kernforge_scan.analysis import analyze
from kernforge_scan.checker import Checker
from kernforge_scan.checkers import CHECKERS
from kernforge_scan.engine import constraints, solver
from kernforge_scan.engine.terms import Terms
from kernforge_scan.models import Models, effects_of
from kernforge_scan.rules import Rule
from kernforge_source.arithmetic import ARITHMETIC, COMPARISONS
from kernforge_source.types import wrap

CASES = Path(__file__).parent / "cases"
SAMPLES = ["request_buffers.c", "user_memory.c", "lifetimes.c", "locks_and_irql.c"]


@pytest.fixture
def scan(project):
    project.plugins = ["scan"]

    def run(files, *paths, **options):
        for name, content in files.items():
            project.write(name, content)
        options = {"jobs": 1, "use_cache": False, **options}
        return analyze(project.app(), [project.root / each for each in paths], **options)

    return run


def outline(result):
    return sorted(
        (f.slug, f.line, f.confidence, sorted(f.counterexample.values())) for f in result.findings
    )


def slugs(result):
    return [each.slug for each in result.findings if each.confidence != "low"]


OWN_NAMES = (
    "message|reply|ext|stack|status|copy|user|item|Item|Queue|Control|Store|Cached|Table|Lock|Wait"
    "|Unlock|NewItem|FreeItem|Prepare|SetName|MESSAGE|REPLY|EXTENSION|ITEM|QUEUE|DESCRIPTOR|Payload"
)


@settings(max_examples=8)
@given(name=st.sampled_from(SAMPLES), suffix=st.from_regex(r"[A-Za-z0-9_]{1,6}", fullmatch=True))
def test_renaming_changes_no_finding(scan, name, suffix):
    source = (CASES / name).read_text("utf-8")
    renamed = re.sub(rf"\b({OWN_NAMES})\b", lambda word: f"n{word[1][::-1]}{suffix}", source)
    assert outline(scan({"a.c": renamed})) == outline(scan({"a.c": source}))


@settings(max_examples=8)
@given(
    name=st.sampled_from(SAMPLES),
    gap=st.sampled_from([" ", "\t", "\n", " /* é */ ", "\n\n// note\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_layout_and_encoding_change_no_finding_and_no_id(scan, name, gap, encoding, line_end):
    source = re.sub(r"/\*.*?\*/|//.*", "", (CASES / name).read_text("utf-8"))
    lines = (
        each if each[:1] == "#" else re.sub(r"[;,{]", lambda m: m[0] + gap, each)
        for each in source.splitlines()
    )
    changed = "\n".join(lines).replace("\n", line_end).encode(encoding)
    before, after = scan({"a.c": source}).findings, scan({"a.c": changed}).findings
    assert {(f.id, f.confidence) for f in after} == {(f.id, f.confidence) for f in before}


def many_drivers():
    sources = [(CASES / name).read_text("utf-8") for name in SAMPLES]
    return {f"d{n}/part.c": sources[n % len(sources)] for n in range(48)}


def test_one_job_and_two_agree(scan):
    alone, together = scan(many_drivers()), scan({}, jobs=2)
    assert alone.findings == together.findings
    assert (alone.stats, len(alone.findings) > 300) == (together.stats, True)


CALLER = "void Release(void *p);\nint Use(int *p) { Release(p); return *p; }\n"


def test_a_rescan_sees_a_change_in_a_callee(scan):
    assert slugs(scan({"a.c": CALLER, "b.c": "void Release(void *p) {}"}, use_cache=True)) == []
    warm = scan({"b.c": "void Release(void *p) { ExFreePool(p); }"}, use_cache=True)
    assert slugs(warm) == ["use-after-free"]
    assert warm.findings == scan({}, use_cache=True).findings == scan({}).findings


def test_a_path_narrows_what_is_reported_but_not_what_is_understood(scan):
    files = {
        "a.c": CALLER,
        "b.c": "void Release(void *p) { ExFreePool(p); }",
        "c.c": "void Other(void) {}",
    }
    narrowed = scan(files, "a.c")
    assert (slugs(narrowed), narrowed.stats.files) == (["use-after-free"], 1)
    assert slugs(scan({}, "c.c")) == []


def test_the_values_are_the_smallest_that_trigger_the_bug(scan):
    result = scan({"a.c": (CASES / "request_buffers.c").read_bytes()})
    [finding] = [each for each in result.findings if each.function == "SetName"]
    assert finding.counterexample == {
        "IoControlCode": 0x22200C,
        "message->Length": 33,
        "InputBufferLength": 45,
    }
    [length] = [
        each for each in result.reports[finding.id].inputs if each.name == "message->Length"
    ]
    assert (length.source, length.offset, length.size) == ("system_buffer", 4, 4)
    assert [step.function for step in finding.trace][-1:] == ["SetName"]
    assert "calls SetName" in [step.note for step in finding.trace]


def test_a_path_that_only_the_solver_can_rule_out_is_not_reported(scan):
    source = "void f(int a, int b, int c) { int *p = 0; if (a < b && b < c && c < a) *p = 1; }"
    assert scan({"a.c": source}).findings == ()
    assert [each.slug for each in scan({"a.c": source.replace("c < a", "a < c")}).findings] == [
        "null-dereference"
    ]


def test_every_branch_of_a_huge_function_is_reached(scan):
    tests = "".join(f"if (g({n})) flags |= {1 << n % 30}; else total += {n};\n" for n in range(300))
    start = "int flags = 0, total = 0; char *p = malloc(4);"
    source = f"int f(void) {{ {start} {tests} *p = flags + total; free(p); return 0; }}"
    result = scan({"a.c": source})
    assert (slugs(result), result.stats.functions_analyzed) == (["null-dereference"], 1)


WRAPPED = "void f(void) { char *p = PoolGet(8); if (p) p[8] = 0; }"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_users_describe_their_own_wrappers(scan, encoding):
    assert slugs(scan({"a.c": WRAPPED}, use_cache=True)) == []
    models = '[routines]\r\nPoolGet = "may_fail(null); acquires(pool, result, size=arg1)"\r\n'
    result = scan({".kernforge/scan-models.toml": models.encode(encoding)}, use_cache=True)
    assert slugs(result) == ["size-contract-drift", "pool-lifetime-refcount"]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ("[routines", "not valid TOML"),
        ("[routine]", "expected .routines"),
        ("[routines]\nF = 3", "must be a string"),
        ('[routines]\nF = "frees(arg1)"', "no effect 'frees'"),
        ('[routines]\nF = "copies(arg1)"', "copies"),
        ('[routines]\nF = "acquires(pool, result, sise=arg1)"', "sise"),
        ('[routines]\nF = "may_fail(sometimes)"', "sometimes"),
        ('[routines]\nF = "uses(buffer)"', "buffer"),
        ("[routines]\nF = \"__import__('os').getcwd()\"", "cannot read"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(scan, models, message):
    with pytest.raises(KernforgeError, match=f"scan-models.toml.*{message}"):
        scan({"a.c": WRAPPED, ".kernforge/scan-models.toml": models})


def test_the_built_in_models_pass_the_same_checks():
    assert Models((), effects_of(CHECKERS)).routine("RtlCopyMemory").effects[0].name == "copies"


class NoStalls(Checker):
    rules: ClassVar = [
        Rule("long-stall", "latency", "low", 400, "A long stall", "It blocks a core.", "Wait.")
    ]

    def on_call(self, call, operands, followed):
        if call.name == "KeStallExecutionProcessor" and self.path.limits(operands[0].value)[0] > 50:
            self.path.report("long-stall", "it stalls for over 50 microseconds", call.name)


class StallPlugin:
    @hookimpl
    def kernforge_scan_checkers(self):
        return [NoStalls]


def test_a_plugin_adds_a_checker(scan, project):
    project.register("stalls", StallPlugin())
    source = (
        "void f(int n) {\n if (n > 60) KeStallExecutionProcessor(n);\n"
        " else KeStallExecutionProcessor(n); }"
    )
    assert [(f.slug, f.bug_class, f.line) for f in scan({"a.c": source}).findings] == [
        ("long-stall", "latency", 2)
    ]


TYPES = [(0, 255), (-128, 127), (0, 65535), (-(2**31), 2**31 - 1), (0, 2**32 - 1)]
steps = st.tuples(st.sampled_from(list(ARITHMETIC)), st.integers(-9, 300), st.sampled_from(TYPES))


@settings(max_examples=200)
@given(
    st.sampled_from(TYPES),
    st.integers(-(2**33), 2**33),
    st.lists(steps, max_size=4),
    st.sampled_from(list(COMPARISONS)),
    st.integers(-300, 300),
)
def test_intervals_and_z3_never_rule_out_what_really_happens(
    limits, seed, operations, comparison, bound
):
    terms = Terms()
    symbol = term = terms.symbol("x", "x", limits)
    start = value = wrap(seed, limits)
    for operator, constant, result in operations:
        constant = abs(constant) % 16 + 1 if operator in ("<<", ">>", "/", "%") else constant
        term = terms.wrap(terms.arithmetic(operator, term, constant), result)
        value = wrap(ARITHMETIC[operator](value, constant), result)
    test, truth = terms.compare(comparison, term, bound), COMPARISONS[comparison](value, bound)
    known = {}
    assert constraints.decide(known, test) in (None, truth)
    assert constraints.assume(known, test, truth)
    assert constraints.narrow(known, symbol, start, start)
    assert constraints.decide(known, test) in (None, truth)
    assert solver.satisfiable(known, [terms.compare("==", term, value)]) is not False


def test_the_trigger_passes_guards_on_values_that_the_bug_does_not_use(scan):
    source = """
    #include <ntddk.h>
    typedef struct { ULONG Magic, Key, Check, Slot; } REQUEST;
    static ULONG Table[16];
    NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp) {
        PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
        REQUEST *in = Irp->AssociatedIrp.SystemBuffer;
        if (stack->Parameters.DeviceIoControl.IoControlCode == 0x222000
            && stack->Parameters.DeviceIoControl.InputBufferLength >= sizeof(REQUEST)
            && in->Magic == 0xF00D && in->Key > 1000 && in->Check + 3 * in->Key == 9000)
            Table[in->Slot] = 1;
        IoCompleteRequest(Irp, IO_NO_INCREMENT);
        return STATUS_SUCCESS;
    }
    """
    (finding,) = [f for f in scan({"a.c": source}).findings if f.slug == "size-contract-drift"]
    assert finding.counterexample == {
        "IoControlCode": 0x222000,
        "InputBufferLength": 16,
        "in->Slot": 16,
        "in->Magic": 0xF00D,
        "in->Key": 1001,
        "in->Check": 9000 - 3 * 1001,
    }


def test_a_reference_count_excuses_a_caller_and_not_the_function_that_frees(scan):
    source = """
    typedef struct { LONG Count; PVOID File; } ITEM;
    void Wrong(ITEM *p) {
        if (InterlockedDecrement(&p->Count) == 0) { ExFreePool(p); ObDereferenceObject(p->File); }
    }
    void Release(ITEM *p) { if (InterlockedDecrement(&p->Count) == 0) ExFreePool(p); }
    PVOID Holder(ITEM *p) { Release(p); return p->File; }
    """
    sure = [each for each in scan({"a.c": source}).findings if each.confidence != "low"]
    assert [(each.function, each.slug) for each in sure] == [("Wrong", "use-after-free")]


@pytest.mark.parametrize("member", ["First", "Later"])
def test_a_marker_in_place_of_a_pointer_is_not_called_null(scan, member):
    source = f"""
    #include <ntddk.h>
    typedef struct {{ ULONG First, Later; }} ITEM;
    PVOID Spare;
    PVOID Allocate(void) {{ return ExAllocatePool2(POOL_FLAG_PAGED, 8, 1); }}
    ITEM *Find(ITEM *known) {{ return known->First ? known : (ITEM *)-1; }}
    ULONG Use(ITEM *known) {{
        ITEM *item = Find(known);
        Spare = Allocate();
        return item ? item->{member} : 0;
    }}
    """
    [finding] = [each for each in scan({"a.c": source}).findings if each.function == "Use"]
    assert finding.message == "`item` is -1 here, which Find returns in place of an object"
    assert "Find returns" in [step.note for step in finding.trace]


@pytest.mark.parametrize(
    ("call", "overflows"),
    [
        ('swprintf_s(wide, L"id %d", 1)', False),
        ('sprintf_s(narrow, "id")', False),
        ("wcscat_s(wide, other)", False),
        ('strncpy_s(narrow, "name", 2)', False),
        ('swprintf_s(wide, sizeof(wide), L"id %d", 1)', True),
        ('strncpy_s(narrow, 17, "name", 2)', True),
    ],
)
def test_the_array_forms_of_bounded_string_routines_know_their_size(scan, call, overflows):
    source = f"""
    #include <ntddk.h>
    void Name() {{ WCHAR wide[16] = {{}}, other[4] = {{}}; char narrow[16]; {call}; }}
    """
    assert [each.bug_class for each in scan({"a.cpp": source}).findings] == [
        "buffer-length"
    ] * overflows
