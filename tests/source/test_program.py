import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kernforge_source import ir, tree
from kernforge_source.build import Build
from kernforge_source.symbols import Job
from kernforge_source.tree import Headers
from kernforge_source.units import Compiler


def names(program):
    return sorted(symbol.name for symbol in program.symbols if symbol.code)


def returned(program, name):
    blocks = program.symbols[program.named(name)[0]].load().blocks
    return next(b.terminator.value for b in blocks if isinstance(b.terminator, ir.Return))


def reasons(program):
    return [(each.file.rpartition("/")[2], each.reason) for each in program.problems]


def test_includes_match_in_any_case_and_with_either_slash(load):
    program = load(
        {
            "inc/Shared/Limits2.H": "#define MOST 7\n",
            "other/limits2.h": "#define MOST 9\n",
            "sys/a.c": '#include "..\\INC\\shared\\limits2.h"\nint f(void) { return MOST; }\n',
        }
    )
    assert returned(program, "f") == 7


def test_a_system_header_is_not_taken_from_the_tree(load):
    files = {
        "shim/ntddk.h": "#define PAGE_SIZE 1\n",
        "a.c": "#include <ntddk.h>\nint f(void) { return PAGE_SIZE; }",
    }
    assert returned(load(files), "f") == 4096


def test_a_header_is_expanded_anew_when_its_macros_differ(load):
    files = {
        "size.h": "typedef char BLOCK[SIZE];\n",
        "a.c": '#define SIZE 3\n#include "size.h"\nint a(void) { return sizeof(BLOCK); }',
        "b.c": '#define SIZE 5\n#include "size.h"\nint b(void) { return sizeof(BLOCK); }',
    }
    program = load(files)
    assert (returned(program, "a"), returned(program, "b")) == (3, 5)


def test_lines_survive_comments_continuations_and_macros(load):
    source = (
        "/* one\ntwo */\n#define CALL(a, \\\n b) g(a, b)\nvoid"
        " f(void)\n{\n CALL(1,\n 2);\n h();\n}\n"
    )
    [symbol] = load({"a.c": source}).symbols
    assert (symbol.line, symbol.end_line, dict(symbol.calls)) == (5, 10, {"g": 7, "h": 9})


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("utf-8-sig", "한글"),
        ("utf-16", "한글"),
        ("utf-16-be", "é"),
        ("cp949", "한글 똠"),
        ("cp1252", "café ©"),
    ],
)
def test_encodings_and_line_ends_change_nothing(load, encoding, comment):
    source = f'// {comment}\r\nint f(void) {{ return sizeof(L"{comment}"); }}\r\n'
    program = load({"a.c": source.encode(encoding)})
    assert (returned(program, "f"), program.symbols[0].line) == (2 * len(comment) + 2, 2)


def test_the_driver_dialect_parses(load):
    source = """
    _IRQL_requires_max_(DISPATCH_LEVEL) __drv_maxIRQL(2) _Success_(return >= 0)
    __declspec(noinline) NTSTATUS NTAPI One(
        IN PVOID a OPTIONAL, _Out_writes_bytes_(n) PVOID b, __in ULONG n)
    {
        try { try { if (n) leave; } finally { n = 1i64; } } except (1) { __asm { int 3 } }
        return (NTSTATUS)-1;
    }
    UNKNOWN_DECORATION NTSTATUS OTHER_CONVENTION Two(PUNKNOWN_TYPE p) { return (PFOO)&p->x != 0; }
    """
    program = load({"a.c": source})
    assert names(program) == ["One", "Two"]
    assert returned(program, "One") == -1
    contract = program.symbols[0].load().contract
    assert ir.Annotation("_IRQL_requires_max_", -1, "DISPATCH_LEVEL", 2) in contract
    assert ir.Annotation("_Out_writes_bytes_", 1, "n", ir.Local(2)) in contract


def test_entry_points_and_ioctls(load):
    source = """
    #define MINE(n, method) CTL_CODE(0x8000, n, method, FILE_WRITE_ACCESS)
    #define IOCTL_SET MINE(0x801, METHOD_NEITHER)
    NTSTATUS Both(PDEVICE_OBJECT d, PIRP i) { return 0; }
    VOID Queue(WDFQUEUE q, WDFREQUEST r, size_t n) {}
    NTSTATUS Message(PVOID c, PVOID i, ULONG n, PVOID o, ULONG m, PULONG r) { return 0; }
    VOID Born(PEPROCESS p, HANDLE h, PPS_CREATE_NOTIFY_INFO i) {}
    OB_PREOP_CALLBACK_STATUS Opened(PVOID c, POB_PRE_OPERATION_INFORMATION i) { return 0; }
    int Before(void *a, void *b, void **c) { return 0; }
    const FLT_OPERATION_REGISTRATION Operations[] = { { IRP_MJ_CREATE, 0, Before, NULL } };
    NTSTATUS DriverEntry(PDRIVER_OBJECT d, PUNICODE_STRING p) {
        WDF_IO_QUEUE_CONFIG config;
        OB_OPERATION_REGISTRATION operation = { PsProcessType, 1, Opened };
        d->MajorFunction[IRP_MJ_CREATE] = d->MajorFunction[IRP_MJ_DEVICE_CONTROL] = Both;
        config.EvtIoRead = Queue;
        FltCreateCommunicationPort(0, 0, 0, 0, 0, 0, Message, 1);
        return PsSetCreateProcessNotifyRoutineEx(Born, FALSE);
    }
    """
    program = load({"a.c": source})
    assert {s.name: roles for s, roles in zip(program.symbols, program.roles, strict=True)} == {
        "Both": ("create", "device-control"),
        "Queue": ("wdf-read",),
        "Message": ("filter-message",),
        "Born": ("process-notify",),
        "Opened": ("object-callback",),
        "Before": ("filter-pre-operation",),
        "DriverEntry": ("driver-entry",),
    }
    [ioctl] = program.ioctls
    assert (ioctl.name, ioctl.code, ioctl.method, ioctl.access) == (
        "IOCTL_SET", 0x8000A007, "METHOD_NEITHER", "FILE_WRITE_ACCESS"
    )  # fmt: skip


def test_a_name_means_the_nearest_definition(load):
    files = {
        "one/main.c": "void Run(void) { Helper(); Private(); }",
        "one/helper.c": "void Helper(void) {} static void Private(void) {}",
        "two/helper.c": "void Helper(void) {}",
    }
    program = load(files)
    [(name, callee)] = program.callees[program.named("Run")[0]].items()
    assert (name, program.symbols[callee].file.endswith("one/helper.c")) == ("Helper", True)


def project_file(*configurations):
    groups = "".join(
        f"""<ItemDefinitionGroup Condition="'$(Configuration)|$(Platform)'=='{name}'"><ClCompile>
        <PreprocessorDefinitions>{defines};%(PreprocessorDefinitions)</PreprocessorDefinitions>
        </ClCompile></ItemDefinitionGroup>"""
        for name, defines in configurations
    )
    return (
        f'<Project xmlns="urn:x">{groups}<ItemGroup><ClCompile'
        ' Include="a.c"/></ItemGroup></Project>'
    )


VALUE = "#ifndef N\n#define N 0\n#endif\nint f(void) { return N; }\n"


@pytest.mark.parametrize(
    ("configurations", "expected"),
    [
        ([("Debug|x64", "N=1"), ("Release|Win32", "N=2"), ("Release|x64", "N=3")], 3),
        ([("Release Plain|x64", ""), ("Release Special|x64", "N=1")], 0),
        ([("A Release|x64", "N=4"), ("B Release|x64", "N=4"), ("C Release|x64", "")], 4),
    ],
)
def test_a_project_gives_its_release_defines(load, configurations, expected):
    program = load({"a.c": VALUE, "a.vcxproj": project_file(*configurations).encode("utf-16")})
    assert returned(program, "f") == expected


def test_a_compilation_database_and_then_flags_take_over(load):
    database = json.dumps([{"directory": ".", "file": "a.c", "command": 'cl /D "N=5" a.c'}])
    files = {
        "a.c": VALUE,
        "compile_commands.json": database,
        "a.vcxproj": project_file(("Release|x64", "N=3")),
    }
    assert returned(load(files), "f") == 5
    assert returned(load(files, defines=["N=6"]), "f") == 6


def test_the_cache_sees_an_edited_header(load):
    assert (
        returned(load({"n.h": "#define N 1", "a.c": '#include "n.h"\n' + VALUE}, cached=True), "f")
        == 1
    )
    assert returned(load({"n.h": "#define N 2"}, cached=True), "f") == 2


def test_a_damaged_cache_is_ignored(load, project):
    load({"a.c": VALUE}, cached=True)
    entries = list(project.app().home.glob("cache/*/*"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9])
    assert entries
    assert returned(load({}, cached=True), "f") == 0


BOMB = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "int x = M40;\n"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"MZ\x90\0\3\0\0\0\4\0\0\0\xff\xff\0\0" * 9, "binary"),
        ('#include "bad.c"\n', "includes itself"),
        (BOMB, "expands to more than"),
        ("int f(void) { return " + "-(" * 5000 + "1" + ")" * 5000 + "; }", "nests deeper"),
        ("void f(void) " + "{" * 5000 + "}" * 5000, "nests deeper"),
        ("void f(void) { int = = 3; }", "syntax error"),
        ("#if 1 +\n#endif\n", "ends too early"),
        ("#if 1\n", "no #endif"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_and_the_rest_is_read(load, content, reason):
    program = load({"bad.c": content, "good.c": "void Good(void) {}"})
    assert any(file == "bad.c" and reason in why for file, why in reasons(program)), reasons(
        program
    )
    assert "Good" in names(program)


def test_a_missing_brace_costs_one_function(load):
    program = load({"a.c": "void Broken(void)\n{\n    if (1) {\n}\nvoid Sound(void)\n{\n}\n"})
    assert names(program) == ["Sound"]
    assert [each.function for each in program.problems] == ["Broken"]


PIECES = [
    *(f"\n#{each} " for each in ("define", "if", "else", "endif", "include", "pragma", "undef")),
    *"AB (),#\"'\n{};1?=[]:",
    *("\\\n", "##", "...", "__VA_ARGS__", "/*", "*/", "//", "0x", "defined", "pack"),
    *("int f", "struct ", "_In_", "typedef "),
]


@example("struct A { struct A a; }; void f() { A a; }", "a.cpp")
@example("enum { A = 1 + }; int f() { return A; }", "a.c")
@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(["a.c", "a.cpp"])
)
def test_no_text_crashes_the_front_end(text, name):
    compiler = Compiler(Headers([]))
    compiler.files.add(name, text)
    [unit] = compiler.compile(Job(name, Build(), (name,)))
    assert not [each for each in unit.problems if "internal" in each.reason]


def test_conversion_operators_are_functions(load):
    source = "struct A { operator long() const { return 3; } operator bool(); };"
    program = load({"a.cpp": source + "A::operator bool() { return 2; }"})
    assert (returned(program, "A::operatorlong"), returned(program, "A::operatorbool")) == (3, 1)


@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
@pytest.mark.parametrize("operand", ["(g())", "(g(x))", "(x)", "(a[1])", "(long)(g())"])
def test_a_value_in_parentheses_is_not_taken_for_a_cast(load, name, operand):
    program = load({name: f"int g(); int f(int x, int *a) {{ return {operand} - 1; }}"})
    difference = returned(program, "f")
    assert (type(difference), difference.operator, difference.right) == (ir.Binary, "-", 1)


@pytest.mark.parametrize("pattern", ["gen", "./gen/", "**/GEN", "gen\\*.c", "x*.c"])
def test_excluded_paths_are_patterns_like_any_other(load, project, pattern):
    project.write(".kernforge/config.json", json.dumps({"source": {"exclude": [pattern]}}))
    files = {"gen/x1.c": "void A(void) {}", "a/gen/x2.c": "void B(void) {}"}
    assert names(load(files | {"genuine/y.c": "void C(void) {}"})) == ["C"]


def test_a_name_that_ends_in_r_starts_no_raw_string(load):
    source = """#define LOG_STR "a: "
void A(void) { Print(LOG_STR"(%d", 1); }
void B(void) { Print("f(x)"); }
void C(void) { Print(LR"x(} " )" )x"); }
"""
    assert names(load({"a.cpp": source})) == ["A", "B", "C"]


def test_a_junction_is_not_followed(load, monkeypatch):
    """Only Windows has junctions, so a folder stands in for one."""
    monkeypatch.setattr(tree, "is_junction", lambda folder: folder.endswith("/again"))
    assert names(load({"sys/a.c": "void A(void) {}", "again/a.c": "void B(void) {}"})) == ["A"]
