import attrs
import pytest

from kernforge import KernforgeError
from kernforge.rulefile import RuleFile


@attrs.frozen
class Item:
    closed = True
    name: str
    sizes: tuple[int, ...] = ()
    on: bool | None = None


@attrs.frozen
class Top:
    items: tuple[Item, ...] = ()


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "r.json").write_bytes(text.encode(encoding))
    return RuleFile(tmp_path / "r.json", Top)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_and_their_lines(tmp_path, encoding):
    text = (
        '{"owner": "x\\"{[", "Items": [\r\n{"name": "a", "on": null},\r\n{"NAME": "b",\r\n'
        '"//": 1, "//": 2, "sizes": [1,\r\n2]}]}'
    )
    file = load(tmp_path, text, encoding)
    assert file.value == Top((Item("a"), Item("b", (1, 2))))
    assert (file.line("items", 1), file.line("items", 1, "sizes", 1)) == (3, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"items": [}', "2: not valid JSON"),
        ("[]", "1: expected an object"),
        ('{\n"itens": []}', '2: unknown key "itens": did you mean "items"'),
        ('{"items": [{"name": "a",\n"colour": 1}]}', '2: unknown key "colour"'),
        ('{"items": [\n{}]}', '2: "name" is missing'),
        ('{"items": [{"name": "a", "sizes": [1,\n"2"]}]}', "2: sizes: expected a whole number"),
        ('{"items": [{"name": "a",\n"on": "no"}]}', "2: on: expected true or false"),
        ('{"items": [],\n"items": []}', '2: the key "items" appears twice'),
        ('{"x":\n' + "[" * 40 + "]" * 40 + "}", "2: nested more than 32"),
        ("[" * 100_000, "1: .*"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_line(tmp_path, text, message):
    with pytest.raises(KernforgeError, match=f"r.json:{message}"):
        load(tmp_path, text)
