"""The preprocessor, record layout and integer arithmetic, each compared with clang's."""

import re
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from kernforge.testing import require_program
from kernforge_source import ir
from kernforge_source.build import Build
from kernforge_source.preprocess.preprocessor import Files, Preprocessor
from kernforge_source.symbols import Job
from kernforge_source.tree import Headers
from kernforge_source.units import Compiler

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w+|\+\+|--|\S')


def clang(source, *flags):
    command = [require_program("clang"), "-w", *flags, "-x", "c", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def preprocess(source):
    files = Files()
    files.add("a.c", source)
    preprocessor = Preprocessor(files, {}, lambda *_: None)
    preprocessor.run("a.c")
    return "\n".join(section.text for section in preprocessor.sections)


def calls(inner):
    return st.one_of(
        st.builds("F({})".format, inner),
        st.builds("G({}, {})".format, inner, inner),
        st.builds("V({}, {}, {})".format, inner, inner, inner),
        st.builds("({})".format, inner),
        st.builds("{} {}".format, inner, inner),
        st.builds("{}+{}".format, inner, inner),
    )


def texts(*extra):
    atoms = st.sampled_from(["A", "B", "x", "1", "-", '"A, F(x)"', "/* A */ y", *extra])
    return st.recursive(atoms, calls, max_leaves=6)


definitions = st.builds(
    "#define A {}\n#define B {}\n#define F(a) {}\n#define"
    " G(a, b) {}\n#define V(a, ...) {}\n".format,
    texts(),
    texts(),
    texts("a"),
    texts("a", "b", "a ## _tail", "head_ ## 1"),
    texts("a", "(__VA_ARGS__)"),
)


programs = st.builds(
    lambda defined, uses: defined + ";\n".join(uses) + "\n",
    definitions,
    st.lists(texts("S(A  +x)", 'S("\\n")', "P(A, B)", "T(7)"), min_size=1, max_size=4),
)


@settings(max_examples=15)
@given(st.lists(programs, min_size=8, max_size=8))
def test_macros_expand_as_clang_expands_them(batch):
    """Starting clang is what costs, so it reads several programs at once."""
    helpers = "#define S(a) #a\n#define P(a, b) a##b\n#define T F\n"
    source = helpers + "".join(f'#line 1 "p{n}"\n{each}@\n' for n, each in enumerate(batch))
    theirs = clang(source, "-E", "-P", "-ferror-limit=0")
    # Where the generator pasted two tokens that do not join, there is nothing to compare.
    failed = set(map(int, re.findall(r"(?m)^p(\d+):\S+ error", theirs.stderr)))
    outputs = zip(preprocess(source).split("@"), theirs.stdout.split("@"), strict=True)
    for number, (ours, clangs) in enumerate(outputs):
        assert number in failed or TOKEN.findall(ours) == TOKEN.findall(clangs), batch[number]


def expressions(atoms, unary, binary):
    return st.recursive(
        st.sampled_from(atoms),
        lambda inner: st.one_of(
            st.builds("{}({})".format, st.sampled_from(unary), inner),
            st.builds("({} {} {})".format, inner, st.sampled_from(binary.split()), inner),
            st.builds("{} {} {}".format, inner, st.sampled_from(binary.split()), inner),
            st.builds(
                "(({}) {} {})".format, inner, st.sampled_from(["/", "%", ">>"]), st.integers(1, 9)
            ),
            st.builds("({} ? {} : {})".format, inner, inner, inner),
        ),
        max_leaves=6,
    )


OPERATORS = "+ - * & | ^ < <= > >= == != && ||"
CONDITION_ATOMS = [
    "0",
    "1",
    "7u",
    "0x10",
    "010",
    "'a'",
    "N",
    "UNSET",
    "defined N",
    "defined(UNSET)",
]


@settings(max_examples=15)
@given(st.lists(expressions(CONDITION_ATOMS, "!~-", OPERATORS), min_size=20, max_size=20))
def test_conditions_hold_where_clang_says(conditions):
    blocks = (f"#if {each}\nyes{n}\n#else\nno{n}\n#endif\n" for n, each in enumerate(conditions))
    source = "#define N (-3)\n" + "".join(blocks)
    assert preprocess(source).split() == clang(source, "-E", "-P").stdout.split(), source


def assert_clang_agrees(declarations, constants):
    """Our value of each constant expression must pass clang's static assertion."""
    functions = (f"long long f{n}(void) {{ return {each}; }}\n" for n, each in enumerate(constants))
    compiler = Compiler(Headers([]))
    compiler.files.add("a.c", declarations + "".join(functions))
    [unit] = compiler.compile(Job("a.c", Build(), ("a.c",)))
    assert unit.problems == ()
    checks = "#define offsetof __builtin_offsetof\n" + declarations
    for symbol, constant in zip(unit.symbols, constants, strict=True):
        returns = [
            b.terminator for b in symbol.load().blocks if isinstance(b.terminator, ir.Return)
        ]
        value = returns[0].value
        assert isinstance(value, int), constant
        checks += (
            "_Static_assert((unsigned long long)(long"
            f' long)({constant}) == {value % 2**64}ULL, "");\n'
        )
    theirs = clang(checks, "--target=x86_64-pc-windows-msvc", "-fms-extensions", "-fsyntax-only")
    assert theirs.returncode == 0, declarations + theirs.stderr


INTEGERS = [
    "char",
    "unsigned char",
    "short",
    "unsigned short",
    "long",
    "unsigned long",
    "long long",
]
LITERALS = [
    "0",
    "3",
    "255",
    "65535",
    "2147483647",
    "0x80000000",
    "4294967295",
    "5u",
    "1ull",
    "9L",
    "'ab'",
]
CASTS = ["!", "~", "-", "(unsigned long long)", *(f"({each})" for each in INTEGERS)]


@settings(max_examples=15)
@given(st.lists(expressions(LITERALS, CASTS, OPERATORS), min_size=20, max_size=20))
def test_integer_arithmetic_is_clangs_on_windows(constants):
    # An enumerator is a constant context, as array sizes and case labels are.
    parts = [f"(int)((long long)({each}) >> {shift})" for each in constants for shift in (0, 32)]
    declarations = "".join(f"enum {{ K{n} = {each} }};\n" for n, each in enumerate(parts))
    assert_clang_agrees(declarations, [f"K{n}" for n in range(len(parts))])


members = st.one_of(
    st.builds("{} @".format, st.sampled_from([*INTEGERS, "void *", "double", "EARLIER"])),
    st.builds("{} @[{}]".format, st.sampled_from([*INTEGERS, "EARLIER"]), st.integers(1, 5)),
    st.builds("{} @ : {}".format, st.sampled_from(INTEGERS), st.integers(1, 8)),
    st.just("union { short @; long long @_other; }"),
)
records = st.tuples(
    st.sampled_from(["struct", "struct", "union", "struct __declspec(align(16))"]),
    st.sampled_from([1, 2, 4, 8, 8]),
    st.lists(members, min_size=1, max_size=6),
)


@settings(max_examples=16)
@given(st.lists(records, min_size=6, max_size=6))
def test_records_are_laid_out_as_on_windows(shapes):
    declarations, constants = "typedef short R0;\n", []
    for number, (keyword, pack, fields) in enumerate(shapes, 1):
        body = "".join(f" {each.replace('@', f'm{n}')};" for n, each in enumerate(fields))
        body = body.replace("EARLIER", f"R{number - 1}")
        declarations += (
            f"#pragma pack(push, {pack})\ntypedef {keyword}"
            f" {{{body} }} R{number};\n#pragma pack(pop)\n"
        )
        constants += [f"sizeof(R{number})", f"__alignof(R{number})"]
        placed = (n for n, each in enumerate(fields) if ":" not in each)
        constants += [f"offsetof(R{number}, m{n})" for n in placed]
    assert_clang_agrees(declarations, constants)
