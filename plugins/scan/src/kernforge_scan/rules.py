"""The rules that findings name, by slug."""

from __future__ import annotations

import functools
import tomllib
from pathlib import Path

from attrs import field, frozen

from kernforge.records import Severity


@frozen
class Rule:
    """`why` says what goes wrong. A `cwe` of 0 means none."""

    slug: str
    bug_class: str = field(metadata={"json": "class"})
    severity: Severity
    cwe: int
    title: str
    why: str
    fix: str


@functools.cache
def builtin_rules() -> dict[str, Rule]:
    tables = tomllib.loads((Path(__file__).parent / "data/rules.toml").read_text("utf-8"))
    return {slug: Rule(slug, table.pop("class"), **table) for slug, table in tables.items()}
