"""The symbol and call index of `kernforge_source.index`."""

import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernforge.testing.git import Repository
from kernforge_source.cache import Cache
from kernforge_source.index import Index, cfamily, load_index
from kernforge_source.index.ctext import CText
from kernforge_source.index.table import Table


def indexed(project, files, **options):
    for name, content in files.items():
        project.write(name, content)
    return load_index(project.app(), **options)


def calls(index):
    names = [symbol.name for symbol in index.symbols]
    return {(names[a], names[b]) for a, callees in enumerate(index.callees) for b in callees}


@pytest.mark.parametrize(
    ("name", "source", "method"),
    [
        ("a.cpp", "void leaf() {}\nstruct A { void run() { leaf(); } };", "A::run"),
        (
            "a.cs",
            "class A {\nvoid run() { B.leaf(); } }\nclass B { static void leaf() {} }",
            "A.run",
        ),
        ("a.go", "package a\nfunc (a *A) run() { leaf() }\nfunc leaf() {}", "A.run"),
        ("a.py", "class A:\n    def run(self): leaf()\ndef leaf(): pass", "A.run"),
        ("a.rs", "fn leaf() {}\nimpl<T> A<T> { fn run(&self) { leaf(); } }", "A.run"),
        (
            "A.java",
            "class A {\nvoid run() { new B().leaf(); } }\nclass B { void leaf() {} }",
            "A.run",
        ),
        ("a.js", "const leaf = () => 1;\nclass A { run() { leaf(); } }", "A.run"),
        (
            "a.ts",
            "function leaf<T>(): void {}\nclass A { run(): void { leaf<number>(); } }",
            "A.run",
        ),
        ("a.tsx", "function leaf() { return <p/>; }\nclass A { run() { leaf(); } }", "A.run"),
    ],
)
def test_each_language_gives_methods_and_calls(project, name, source, method):
    index = indexed(project, {name: source})
    [run], [leaf] = index.find("run"), index.find("leaf")
    assert (index.symbols[run].name, index.symbols[run].line) == (method, 2)
    assert index.callees[run] == {leaf: 2}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("_IRQL_requires_max_(APC_LEVEL) NTSTATUS NTAPI F(_In_reads_(n) PVOID p) {}", "F"),
        ("ODD_MACRO UNKNOWN(3) OTHER void F(int a) {}", "F"),
        ("template <class T> void Box<T>::put(T x) {}", "Box::put"),
        ("bool Box::operator==(const Box& o) const noexcept {}", "Box::operator=="),
        ("template <class T> void F(T x) requires Small<T> { if (x) {} }", "F"),
        ("decltype(auto) F(int a) {}", "F"),
        ("class GAME_API Box : public Base { GENERATED_BODY()\n void put() {} };", "Box::put"),
        ("class Box { friend void swap(Box& a, Box& b) {} };", "swap"),
        ("STDMETHODIMP_(ULONG) Box::AddRef() {}", "Box::AddRef"),
        ("namespace a::b { Box::Box(int x) : a_(x), b_{x} {} }", "Box::Box"),
        ("#if A\nvoid F(int a) {\n#else\nvoid F() {\n#endif\n}", "F"),
        ("#if 0\nvoid Old() {}\n#else\nvoid F() {}\n#endif", "F"),
        ("/* void A() {} */ char* s = \"void B() {}\";\nvoid F() { char c = '}'; }", "F"),
    ],
)
def test_cpp_definitions(source, name):
    definitions = cfamily.read("a.cpp", "cpp", source, "").definitions
    assert [each.name for each in definitions if each.kind == "function"] == [name]


def test_a_name_means_the_definition_that_the_caller_can_see(project):
    index = indexed(
        project,
        {
            "inc/shared.h": "void Shared(void);",
            "lib/shared.c": '#include "shared.h"\nvoid Shared(void) {}\nvoid Log(void) {}',
            "one/a.c": '#include "shared.h"\nvoid A(void) { Shared(); Log(); Hidden(); Twin(); }',
            "one/b.c": "static void Hidden(void) {}\nvoid Twin(void) {}",
            "two/b.c": "void Twin(void) {}",
        },
    )
    [caller] = index.find("A")
    assert [index.symbols[n][::2][:2] for n in index.callees[caller]] == [
        ("Shared", "lib/shared.c"),
        ("Twin", "one/b.c"),
    ]


def test_methods_are_found_through_base_classes_only(project):
    source = """
    class Base { void Tick() {} void Help() {} };
    class Other { void Tick() {} void Engine() {} };
    class Hero : public Base { void Tick() { Super::Tick(); Help(); Engine(); } };
    """
    index = indexed(project, {"a.cpp": source})
    assert calls(index) == {("Hero::Tick", "Base::Tick"), ("Hero::Tick", "Base::Help")}


@pytest.mark.parametrize("in_git", [False, True])
def test_ignored_generated_and_vendored_files_are_left_out(project, monkeypatch, in_git):
    if in_git:
        Repository(project.root, monkeypatch)
    names = "a.c out/a.c src/x.tmp.c src/keep.tmp.c third_party/z.c Intermediate/g.c a.generated.h"
    files = dict.fromkeys(names.split(), "int f(void) {}")
    files |= {".gitignore": "out/\r\n*.tmp.c\r\n[\r\n", "src/.gitignore": "!keep.tmp.c\n"}
    index = indexed(project, files)
    assert list(index.files) == ["a.c", "src/keep.tmp.c"]
    assert dict(index.skipped) == {
        "Intermediate": "generated",
        "a.generated.h": "generated",
        "third_party": "vendored",
    }
    assert len(load_index(project.app(), everything=True).files) == 5


def test_an_edit_that_keeps_the_size_and_time_is_seen(project):
    path = project.write("a.c", "void one(void) {}")
    before = path.stat()
    assert load_index(project.app()).find("one")
    path.write_text("void two(void) {}")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_index(project.app()).find("two")


PIECES = [
    "/*",
    "*/",
    "//",
    '"',
    "'",
    "\\",
    "\n",
    "#if 0",
    "#else",
    "#endif",
    "f(",
    ")",
    "{",
    "}",
    " ",
]


@given(
    st.lists(st.sampled_from([*PIECES, 'R"(', "#define A ", "한", "=", ";", "class "]), max_size=40)
)
def test_blanking_keeps_every_offset_and_any_text_can_be_read(pieces):
    source = "".join(pieces)
    text = CText(source)
    breaks = [
        [at for at, c in enumerate(each) if c == "\n"] for each in (source, text.code, text.bare)
    ]
    assert len(source) == len(text.code) == len(text.bare)
    assert breaks[0] == breaks[1] == breaks[2]
    file = cfamily.read("a.cpp", "cpp", source, "")
    assert all(1 <= each.line <= each.end_line <= file.lines for each in file.definitions)


def test_remembered_links_equal_fresh_ones_after_any_edit(tmp_path):
    pieces = [
        *(f'#include "{name}.h"' for name in "pq"),
        *(f"void {name}(void);" for name in "fgh"),
        *(
            f"{kind} void {name}() {{ f(); g(); h(); }}"
            for name in "fgh"
            for kind in ("", "static")
        ),
        *(f"struct A : {base} {{ }};" for base in "BC"),
        *(f"void {owner}::m() {{ }}" for owner in "BC"),
        "void A::run() { m(); }",
    ]
    chance = random.Random(1)
    paths = ("a/x.cpp", "a/y.cpp", "b/z.cpp", "c/w.cpp", "inc/p.h", "inc/q.h")
    texts = {path: set() for path in paths}
    memo, reused = None, 0
    for _ in range(1500):
        held = texts[chance.choice(paths)]
        held ^= {chance.choice(sorted(held) if len(held) > 3 else pieces)}
        sources = {path: "\n".join(sorted(lines)) for path, lines in texts.items()}
        files = [cfamily.read(path, "cpp", text, text) for path, text in sources.items()]
        index = Index(tmp_path, files)
        memo = index.recall(memo)
        reused += len(memo.resolved)
        assert index.callees == Index(tmp_path, files).callees
    assert reused > 1000


def test_an_edit_does_not_rewrite_the_rows_of_other_files(tmp_path):
    def table():
        return Table(Cache(tmp_path), "rows", "1")

    rows = {f"{number}.c": "old" for number in range(30)}
    table().update(rows, rows)
    whole = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    written = whole.read_bytes()
    for number in range(5):
        rows[f"{number}.c"] = "new"
        table().update({f"{number}.c": "new"}, rows)
        assert table().rows == rows
        assert (whole.read_bytes() == written) == (number < 3)
