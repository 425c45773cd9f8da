"""Reading the files that are derived from a pack, and telling which pack that was."""

from __future__ import annotations

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.serial import from_data, read_json

if TYPE_CHECKING:
    from kernforge_corpus.pack import Pack

T = TypeVar("T")


class UnknownFormat(KernforgeError):
    """A file that a newer version may have written, and that must not be replaced."""


@frozen
class Identity:
    """Which build a pack holds, and when the pack was made."""

    pack_root: str
    target_path: str
    source_corpus_root: str
    source_index_path: str
    source_index_sha256: str
    generated_at: str
    function_count: int
    skipped_count: int
    schema_version: str


def identity(pack: Pack) -> Identity:
    texts = "target_path", "source_corpus_root", "source_index_path", "source_index_sha256"
    target, root, index, digest = map(pack.text, texts)
    counts = pack.number("function_count"), pack.number("skipped_count")
    made, schema = pack.text("generated_at"), pack.text("pack_schema")
    return Identity(str(pack.root), target, root, index, digest, made, *counts, schema)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def moment(value: object) -> datetime | None:
    """An ISO time, in UTC unless it says otherwise."""
    try:
        time = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def read_object(path: Path, schema: str = "") -> dict[str, Any]:
    """A JSON object. If it names a schema, that must be `schema`."""
    data = read_json(path)
    if not isinstance(data, dict):
        raise KernforgeError(f"{path}: the top level must be an object")
    if schema and data.get("schema", schema) != schema:
        found = f"{data['schema']!r:.80}"
        raise UnknownFormat(f"{path}: its schema is {found}, and this version reads {schema}")
    return data


def read_as(path: Path, kind: type[T], schema: str = "") -> T:
    data = {key: value for key, value in read_object(path, schema).items() if value is not None}
    return from_data(data, kind, str(path))
