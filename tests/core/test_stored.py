import pytest
from attrs import frozen

from kernforge.errors import KernforgeError, NewerFormatError
from kernforge.ids import chosen
from kernforge.serial import read_stored

IDS = ["rv-12ab", "rv-12abcd", "rv-9f"]


@pytest.mark.parametrize(
    ("typed", "id"), [("rv-12ab", "rv-12ab"), ("RV-9", "rv-9f"), (" 12abc", "rv-12abcd")]
)
def test_an_id_is_named_by_its_start(typed, id):
    assert chosen(IDS, typed, "review", "review show") == id


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("12", "more than one review: rv-12ab, rv-12abcd$"),
        ("x", "no review 'x'"),
        ("", "no review"),
    ],
)
def test_an_id_must_fit_one_thing(typed, message):
    with pytest.raises(KernforgeError, match=message):
        chosen(IDS, typed, "review", "review show")


@frozen
class Saved:
    count: int
    format: int = 1


def test_a_newer_file_of_another_shape_is_not_called_damaged(tmp_path):
    path = tmp_path / "saved.json"
    path.write_text('{"format": 1, "count": 2}', "utf-8")
    assert read_stored(path, Saved, 1) == Saved(2)
    path.write_text('{"format": 2, "counts": []}', "utf-8")
    with pytest.raises(NewerFormatError):
        read_stored(path, Saved, 1)
