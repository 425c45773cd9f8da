"""attrs objects to and from JSON data. A field's `metadata={"json": NAME}` renames it."""

from __future__ import annotations

import functools
import json
import re
import sys
from itertools import accumulate
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import attrs

from kernforge.errors import KernforgeError, NewerFormatError
from kernforge.files import read_text, write_atomic

if TYPE_CHECKING:
    import cattrs

T = TypeVar("T")

MAX_TOML_BYTES = 1 << 20
MAX_DEPTH = 64
_SAFE_RECURSION = 1000
_PAST_A_LIMIT = f"nested too deeply (over {MAX_DEPTH} levels), or a number is too long"
# The memory that tomllib needs for a dotted key grows with the square of its parts.
_DEEP_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}"""


def to_data(value: object) -> Any:
    """Plain dictionaries, lists and scalars, ready for `json.dumps`."""
    return _converter().unstructure(value)


def from_data(data: object, kind: type[T], source: str) -> T:
    """Check `data` against `kind`. An error names `source` and the field."""
    import cattrs

    try:
        return _converter().structure(data, kind)
    except (cattrs.BaseValidationError, TypeError, ValueError) as error:
        problems = cattrs.transform_error(error, path="", format_exception=_describe)
        listed = "; ".join(problem.replace(" @ .", " at ").rstrip(" @") for problem in problems)
        raise KernforgeError(f"{source}: {listed}") from None


def write_json(path: Path, value: object) -> None:
    write_atomic(path, json.dumps(to_data(value), indent=2) + "\n")


def read_json(path: Path) -> Any:
    """Read a JSON file in any encoding that `read_text` knows."""
    return parse_json(read_text(path), path)


def parse_json(text: str, source: object, line: int = 1) -> Any:
    """An error names `source` and the line, given that `text` starts on `line`."""
    try:
        _spare_the_stack(text)
        return _shallow(json.loads(text))
    except json.JSONDecodeError as error:
        where = f"{source}:{line + error.lineno - 1}"
        raise KernforgeError(f"{where}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise KernforgeError(f"{source}:{line}: {_PAST_A_LIMIT}") from None


def _spare_the_stack(text: str) -> None:
    """A scan on another thread raises the recursion limit. Python 3.11's JSON parser then overflows
    Windows' small stack before it meets that limit, which ends the process."""
    if sys.version_info < (3, 12) and sys.getrecursionlimit() > _SAFE_RECURSION:
        brackets = re.sub(r'(?s)"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', "", text)
        depths = accumulate(1 if each in "[{" else -1 for each in brackets)
        if max(depths, default=0) > _SAFE_RECURSION:
            raise RecursionError


def refuse_newer(data: object, known: int, source: object, key: str = "format") -> None:
    """Call it before `from_data`: a newer format may have another shape, and is not damaged."""
    version = data.get(key) if isinstance(data, dict) else None
    if isinstance(version, int) and version > known:
        raise NewerFormatError(source)


def read_stored(path: Path, kind: type[T], known: int) -> T:
    """A JSON file that we wrote, whose `format` field may be at most `known`."""
    data = read_json(path)
    refuse_newer(data, known, path)
    return from_data(data, kind, str(path))


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file in any encoding that `read_text` knows."""
    import tomllib

    text = read_text(path, MAX_TOML_BYTES)
    if re.search(_DEEP_KEY, text):
        raise KernforgeError(f"{path}: a key is nested more than 32 deep")
    try:
        return _shallow(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise KernforgeError(f"{path}: not valid TOML: {error}") from None
    except (RecursionError, ValueError):
        raise KernforgeError(f"{path}: {_PAST_A_LIMIT}") from None


def _shallow(data: T) -> T:
    """What the parsers take differs by Python version, and is more than later steps can walk."""
    level: list[Any] = [[data]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            item
            for each in level
            for item in (each.values() if type(each) is dict else each)
            if type(item) in (dict, list)
        ]
        if not level:
            return data
    raise RecursionError


def _describe(error: BaseException, expected: type | None) -> str:
    from cattrs.v import format_exception

    return str(error) if isinstance(error, _WrongType) else format_exception(error, expected)


class _WrongType(TypeError):
    def __init__(self, expected: str, value: object) -> None:
        super().__init__(f"expected {expected}, not {value!r:.60}")


def _exactly(value: object, kind: type) -> object:
    # cattrs would coerce, and turn "false" into True.
    if type(value) is not kind:
        raise _WrongType({bool: "true or false", int: "a whole number", str: "text"}[kind], value)
    return value


def _is_choice(kind: object) -> bool:
    return get_origin(kind) is Literal


def _one_of(value: object, kind: object) -> object:
    if value not in get_args(kind):
        raise _WrongType(f"one of {', '.join(map(repr, get_args(kind)))}", value)
    return value


@functools.cache
def _converter() -> cattrs.Converter:
    from collections.abc import Sequence, Set

    import cattrs
    from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
    from cattrs.strategies import configure_union_passthrough

    converter = cattrs.Converter(
        unstruct_collection_overrides={Sequence: list, tuple: list, Set: sorted}
    )
    configure_union_passthrough(bool | int | float | str | None, converter)

    def renames(cls: type) -> dict[str, Any]:
        named = (field for field in attrs.fields(cls) if "json" in field.metadata)
        return {field.name: override(rename=field.metadata["json"]) for field in named}

    def listed(kind: Any) -> Any:
        structure = cattrs.cols.list_structure_factory(list[kind.__args__[0]], converter)

        def checked(value: object, _: object) -> object:
            if not isinstance(value, list | tuple):
                raise _WrongType("a list", value)
            return tuple(structure(value, kind))

        return checked

    converter.register_unstructure_hook_factory(
        attrs.has, lambda cls: make_dict_unstructure_fn(cls, converter, **renames(cls))
    )
    converter.register_structure_hook_factory(
        attrs.has, lambda cls: make_dict_structure_fn(cls, converter, **renames(cls))
    )
    converter.register_structure_hook_factory(lambda kind: get_args(kind)[-1:] == (...,), listed)
    for scalar in (bool, int, str):
        converter.register_structure_hook(scalar, _exactly)
    converter.register_structure_hook_func(_is_choice, _one_of)
    for path_kind in (PurePath, Path):
        converter.register_unstructure_hook(path_kind, PurePath.as_posix)
    return converter
