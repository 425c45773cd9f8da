"""Where code selects a control code: `case` labels, comparisons and tables."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from kernforge_analysis.reading import blocks
from kernforge_source.index.ctext import CText

SELECTOR = re.compile(r"(?i)(?:io|fs)_?control_?code|io_?ctl_?(?:code)?\b|\b(?:control|ctl)_?code")
CODE_NAME = re.compile(r"(?:^|_)(?:FSCTL_|IOCTL_(?!\w*_BASE$))")  # a base is a device type

_PART = re.compile(r"FROM_CTL_CODE|FunctionCodeFrom|>>|&")
_MOST_FALLS = 8  # how many more labels' statements are read as this label's
_OTHER_CONTROLS = ("SERVICE_CONTROL_", "EVENT_CONTROL_CODE_")
_SWITCH = re.compile(r"switch(?<!\wswitch)\s*\(")
_LABEL = re.compile(r"[{}]|\bcase\b((?:[^:;]|::){1,200}+):|\bdefault\s*:")
_LEAVES = re.compile(r"\b(?:break|return|goto|continue|__leave|leave|try_return)\b[^;]*;[\s};]*$")
_NAMES_ONLY = re.compile(
    r'[\s{]*(?:return|[\w.>-]+\s*=)\s*(?:L|_T\(|TEXT\()?"[^;]*;\s*(?:break\s*;)?[\s}]*'
)
_COMPARISON = re.compile(r"([=!])=")
_LEFT = re.compile(r"(\w+)[\s)]*$")
_RIGHT = re.compile(r"[\s(]*(?:(?:ULONG|DWORD)\s*\)\s*)?((?:\w+(?:->|\.|::))*(\w+))")
_CONDITION = re.compile(r"if(?<!\wif)\s*\(")
_TABLE_ROW = re.compile(r"\{\s*(\w+)\s*,")
_GIVES_STATUS = re.compile(
    r"(?i)(?:\breturn|(?:status|result|\bhr|\bret\w*|\brc|\berr\w*)\s*=|\bNT_SUCCESS)[\s(]*(?:\w+(?:->|\.))*$"
)
_BOUND = (
    r"(?:sizeof|RTL_SIZEOF\w*|\w*FIELD_OFFSET|offsetof)\s*\((?:[^()]|\([^()]*\))*\)"
    r"|\b[A-Z][A-Z0-9_]{3,}\b|\b\d\w*"
)
_SUM = rf"(?:{_BOUND})(?:\s*[-+*]\s*(?:{_BOUND}))*"
_AFTER_LENGTH = re.compile(rf"[\s)]*(<=?|>=?|[!=]=)[\s(]*(?:(?:ULONG|size_t)\s*\)\s*)?({_SUM})")
_AGAINST_VARIABLE = re.compile(r"\s*(<=?|>=?|[!=]=)\s*([A-Za-z_]\w*)\s*[)|&]")
_GIVEN = re.compile(rf"\s*[-+*]?=(?!=)(?:(?<![-+*]=)\s*({_SUM})\s*;)?")
_BEFORE_LENGTH = re.compile(rf"({_SUM})\s*(<=?|>=?|[!=]=)\s*(?:\w+(?:->|\.))*$")
_LENGTH = re.compile(r"(?:[lL]en(?:gth)?|[sS]ize)\b")
_WORD_END = re.compile(r"\b\w+$")
_RETRIEVAL = re.compile(r"WdfRequestRetrieve(?:UnsafeUser)?(Input|Output)Buffer\s*\(")
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
# A test either rejects or accepts, and both spellings ask for the same length.
_REQUIREMENT = {"<": ">=", ">=": ">=", "!=": "==", "==": "==", "<=": ">"}


class Call(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    gives_status: bool


class Length(NamedTuple):
    """A test of a length variable, as in ("InputBufferLength", ">= sizeof(X)")."""

    variable: str
    requirement: str
    line: int


class Selection(NamedTuple):
    """What runs for one label: `calls`, on the lines of `span`. `row` is a table's other cells."""

    label: str
    line: int
    span: tuple[int, int] = (0, 0)
    calls: tuple[Call, ...] = ()
    row: tuple[str, ...] = ()
    compared: bool = False


def selections(text: CText, codes: Collection[str]) -> Iterator[Selection]:
    """`codes` are the names in this file that are known to be control codes."""
    for switch in _SWITCH.finditer(text.bare):
        yield from _cases(text, switch.end(), codes)
    yield from _comparisons(text, codes)
    for row in _TABLE_ROW.finditer(text.bare):
        if row[1] in codes:
            cells = text.arguments(row.start())[0][1:]
            yield Selection(row[1], text.line(row.start(1)), row=tuple(cells))


def _cases(text: CText, selector: int, codes: Collection[str]) -> Iterator[Selection]:
    bare = text.bare
    closing = blocks.group_end(bare, selector, len(bare))
    labels, end = _labels(bare, closing)
    names = [
        " ".join((text.code[slice(*label.span(1))] if label[1] else "").split()) for label in labels
    ]
    whole_code = SELECTOR.search(bare, selector, closing) and not _PART.search(
        bare, selector, closing
    )
    if not whole_code and not any(name in codes for name in names):
        return
    ends = [*(label.start() for label in labels[1:]), end]
    bodies = [bare[label.end() : stop] for label, stop in zip(labels, ends, strict=False)]
    if all(
        not body.strip() or _NAMES_ONLY.fullmatch(body)
        for body, name in zip(bodies, names, strict=True)
        if name
    ):
        return  # it only turns codes into their names, for a log
    stops = ends[:]
    fallen = 0
    for position in reversed(range(len(labels) - 1)):
        fallen += bool(bodies[position].strip())
        if fallen > _MOST_FALLS or _LEAVES.search(bodies[position].rstrip()[-400:]):
            fallen = 0
        else:
            stops[position] = stops[position + 1]
    for name, label, stop in zip(names, labels, stops, strict=False):
        if name and not name.startswith(_OTHER_CONTROLS):
            yield _selection(text, name, label.end(1) - len(label[1].lstrip()), label.end(), stop)


def _labels(bare: str, start: int) -> tuple[list[re.Match[str]], int]:
    """The labels of the switch whose body follows `start`, and where that body ends."""
    labels: list[re.Match[str]] = []
    depth = 0
    for mark in _LABEL.finditer(bare, start):
        if mark[0] == "{":
            depth += 1
        elif mark[0] == "}":
            depth -= 1
            if depth <= 0:
                return labels, mark.start()
        elif depth == 1:
            labels.append(mark)
    return labels, len(bare)


def _comparisons(text: CText, codes: Collection[str]) -> Iterator[Selection]:
    bare = text.bare
    for condition in _CONDITION.finditer(bare):
        closing = blocks.group_end(bare, condition.end(), len(bare))
        for sign in _COMPARISON.finditer(bare, condition.end(), closing):
            left = _LEFT.search(bare, max(0, sign.start() - 120), sign.start())
            right = _RIGHT.match(bare, sign.end())
            if not (left and right):
                continue
            numeric = right[2].startswith("0x") and SELECTOR.search(left[1])
            side, group = (right, 2) if right[2] in codes or numeric else (left, 1)
            if (side[group] in codes or numeric) and "FLAG" not in side[group]:
                # After `!=` the rest of the function is the handler, so no call stands out.
                end = blocks.statement_end(bare, closing, len(bare)) if sign[1] == "=" else closing
                found = _selection(text, side[group], side.start(group), closing, end)
                yield found._replace(compared=True)


def _selection(text: CText, label: str, at: int, start: int, end: int) -> Selection:
    calls = tuple(
        Call(
            name,
            tuple(text.arguments(call.end() - 1)[0]),
            bool(_GIVES_STATUS.search(text.bare, max(0, call.start() - 80), call.start())),
        )
        for name, call in blocks.calls_in(text.bare, start, end)
    )
    return Selection(label, text.line(at), (text.line(start), text.line(end - 1)), calls)


def lengths(text: CText) -> Iterator[Length]:
    """Every test of a length against a constant."""
    bare = text.bare
    for word in _LENGTH.finditer(bare):
        start = word.start()
        if after := _AFTER_LENGTH.match(bare, word.end()):
            sign, bound = after.groups()
        elif (other := _AGAINST_VARIABLE.match(bare, word.end())) and (
            bound := _constant_in(other[2], bare, start)
        ):
            sign = other[1]
        elif "sizeof" in bare[max(0, start - 120) : start] and (before := _reversed(bare, start)):
            bound, sign = before[1], _MIRRORED.get(before[2], before[2])
        else:
            continue
        variable = _WORD_END.search(bare, max(0, start - 80), word.end())
        if variable and sign in _REQUIREMENT and bound != "0":
            yield Length(variable[0], f"{_REQUIREMENT[sign]} {_tidy(bound)}", text.line(start))
    for call in _RETRIEVAL.finditer(bare):
        least = text.arguments(call.end() - 1)[0][1:2]
        if least and least[0] != "0" and re.match(_BOUND, least[0]):
            variable_name = f"{call[1]}BufferLength"
            yield Length(variable_name, f">= {_tidy(least[0])}", text.line(call.start()))


def _constant_in(variable: str, bare: str, before: int) -> str:
    """What a variable was last given in this function, if that is a constant."""
    floor = max(0, before - 3000, bare.rfind("\n}", 0, before))
    while (at := bare.rfind(variable, floor, before)) > 0:
        if given := _GIVEN.match(bare, at + len(variable)):
            return given[1] or ""
        before = at
    return ""


def _reversed(bare: str, inside_name: int) -> re.Match[str] | None:
    before = bare[max(0, inside_name - 200) : inside_name]
    return _BEFORE_LENGTH.search(re.sub(r"\b\w+$", "", before))


def _tidy(expression: str) -> str:
    return re.sub(r" ?(\() ?| (\))", r"\1\2", " ".join(expression.split()))
