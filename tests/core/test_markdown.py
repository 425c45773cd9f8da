import pytest

from kernforge.markdown import code, escape, fenced, prose


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Irp->User_Buffer in C#", "Irp->User_Buffer in C#"),
        ("> a\r\n# b", r"\> a \# b"),
        ("_a_ | <b> [c](d) @e", r"\_a\_ \| \<b> \[c\](d) @<!-- -->e"),
    ],
)
def test_only_what_would_be_markup_is_escaped(text, written):
    assert escape(text) == written


def test_a_block_is_not_closed_by_its_text():
    assert fenced("```", "c") == "````c\n```\n````"


def test_a_span_is_not_closed_by_its_text():
    assert [code("a\n*b"), code("`a`")] == ["`a *b`", "`` `a` ``"]


def test_prose_keeps_code_spans_and_no_other_markup():
    assert prose("*a* `p[0] < n` <b> `") == r"\*a\* `p[0] < n` \<b> \`"
