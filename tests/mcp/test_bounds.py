import json

from hypothesis import given, settings
from hypothesis import strategies as st

from kernforge_mcp.bounds import bounded, compact

texts = st.builds(str.__mul__, st.text('a"\n\0한', max_size=3), st.integers(0, 600))
keys = st.sampled_from(["a", "bb", "c" * 8, "d" * 30])
scalars = st.none() | st.integers(-(10**9), 10**9) | texts
rows = st.builds(
    list.__mul__, st.lists(st.dictionaries(keys, scalars), max_size=2), st.integers(1, 9)
)
values = scalars | rows | st.dictionaries(keys, scalars | rows)


@settings(max_examples=40)
@given(st.dictionaries(keys, values), st.integers(1000, 3000))
def test_any_result_fits_and_a_cut_is_never_silent(result, limit):
    shortened, text = bounded(result, limit)
    assert len(text) <= limit
    assert json.loads(text) == shortened
    assert (shortened == result) != ("omitted" in shortened)


def test_an_object_with_too_many_fields_keeps_its_first():
    shortened = bounded({"counts": {f"key{n}": n for n in range(5000)}}, 1000).data
    assert len(compact(shortened)) <= 1000
    assert shortened["counts"]["key1"] == 1


def test_what_json_cannot_carry_is_replaced():
    data, text = bounded({"a\udc80": ["b\udc80"], "ratio": float("nan")}, 1000)
    assert text == '{"a?":["b?"],"ratio":null}'
    assert data["a?"] == ["b?"]
