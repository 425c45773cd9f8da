"""Past a limit of the C front end in docs/limits.md, the cause is named and the rest is read."""

import pytest

from kernforge_source.lower import functions, graph
from kernforge_source.preprocess import macros, preprocessor


@pytest.fixture
def problems(load):
    def read(text, **headers):
        files = {f"{name}.h": content for name, content in headers.items()}
        program = load({"a.c": text, "good.c": "void Good(void) {}", **files})
        assert "Good" in {each.name for each in program.symbols if each.code}
        return " ".join(each.reason for each in program.problems)

    return read


def test_a_file_with_its_headers(limits, problems, monkeypatch):
    assert limits("A file with its headers") == [preprocessor.MAX_UNIT_BYTES]
    monkeypatch.setattr(preprocessor, "MAX_UNIT_BYTES", 1000)
    text = '#include "big.h"\nvoid Last(void) {}\n'
    assert "the file and its headers pass" in problems(text, big="extern int a;\n" * 72)


def test_includes_too_deep(limits, problems):
    depth, _ = limits("Includes")
    chain = {f"h{level}": f'#include "h{level + 1}.h"\n' for level in range(depth)}
    assert "nested too deeply" in problems('#include "h0.h"\n', **chain, **{f"h{depth}": "int a;"})
    assert not problems('#include "h2.h"\n', h0="", h1="")


def test_too_many_includes(limits, problems, monkeypatch):
    assert limits("Includes")[1] == preprocessor.MAX_INCLUDES
    monkeypatch.setattr(preprocessor, "MAX_INCLUDES", 50)
    assert "too many includes" in problems('#include "one.h"\n' * 51, one="extern int a;\n")


def test_one_macro_use(limits, problems):
    [size] = limits("One macro use")
    assert size == macros.MAX_EXPANSION_BYTES
    text = f'#define WORD "{"x" * (size // 64)}"\n#define ALL {"WORD " * 64}\nchar *a = ALL;\n'
    assert "expands to more than" in problems(text)


def test_nesting_in_a_condition(limits, problems):
    [depth] = limits("Nesting in an `#if`")
    assert not problems(f"#if {'(' * depth}1{')' * depth}\n#endif\n")
    deeper = f"#if {'(' * (depth + 1)}1{')' * (depth + 1)}\n#endif\n"
    assert f"deeper than {depth} levels" in problems(deeper)


def test_a_function_too_long(limits, problems):
    size = limits("A function")[0]
    assert size == functions.MAX_BODY_BYTES
    assert f"more than {size >> 20} MiB" in problems(f'void Long(void) {{ "{"x" * size}"; }}')


def test_a_function_of_too_many_blocks(limits, problems, monkeypatch):
    assert limits("A function")[1] == graph.MAX_BLOCKS
    monkeypatch.setattr(graph, "MAX_BLOCKS", 20)
    assert "more than 20 blocks" in problems(f"void Wide(int a) {{ {'if (a) a--;' * 11} }}")
