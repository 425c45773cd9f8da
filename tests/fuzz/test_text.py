"""The pieces that need no compiler: the input format, and edits to C."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernforge_fuzz import inputs
from kernforge_fuzz.native.ctext import Code
from kernforge_fuzz.native.prelude import with_windows_widths


@given(st.binary(max_size=200))
def test_any_bytes_are_an_input_that_survives_a_round_trip(data):
    calls = inputs.decode(data)
    assert inputs.decode(inputs.encode(calls)) == calls


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("unsigned long a = 1UL, b = 0xFl;", "unsigned int a = 1u, b = 0xF;"),
        ("long unsigned int a; long long b = 1LL;", "int unsigned a; long b = 1LL;"),
        ('long double a = 1.5L; belong("long 1L");', 'long double a = 1.5L; belong("long 1L");'),
    ],
)
def test_long_gets_its_windows_width(source, expected):
    assert with_windows_widths(source).split() == expected.split()


def test_items_are_found_in_code_that_would_not_compile():
    code = Code(
        'extern "C" { UNKNOWN x = { f("}") }; ODD(a) T g(T t) { if (t) { } } }\n'
        "namespace n { struct S { S() {} }; S::S(int a) : b(a) { } }"
    )
    assert [item.name for item in code.items] == ["", "g", "", "S::S"]


def test_an_edit_keeps_the_lines_after_it():
    code = Code('#line 10 "a.c"\none\ntwo\n#line 40 "b.h"\nthree\nfour')
    edited = code.edited([(code.text.index("one"), code.text.index("four"), "x")])
    assert edited.place(edited.text.index("four")) == ("b.h", 41)
