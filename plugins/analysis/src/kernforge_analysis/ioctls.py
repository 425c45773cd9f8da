"""The IOCTL table: each dispatched code with its handler and the lengths that it asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from kernforge_analysis.model import Ioctl
from kernforge_analysis.project import Project
from kernforge_analysis.reading.dispatch import Call, Length, Selection
from kernforge_source import symbols

_HELPER = re.compile(
    r"(?i)print|trace|debug|dbg|dump|assert|complete(?:io)?(?:request|irp)|(?-i:Log|LOG|\blog)(?![a-z])"
    r"|(?:acquire|release)\w*lock|get\w*(?:context|extension)$|^sizeof|^UNREFERENCED|^NT_SUCCESS"
    r"|^(?:info|warn|warning|err|error|verbose)$"
)
_ONLY_LOGS = re.compile(r"(?:Log|Debug|Dbg|Trace|Print|Dump)(?![a-z])")
_REQUEST = re.compile(r"(?i)irp|request|buf|srb|data|len")
_DIRECTIONS = (
    re.compile(r"(?i:input)|^(?:[a-z]{0,3}In|in)[A-Z_]|(?i:inbuf)"),
    re.compile(r"(?i:output)|^(?:[a-z]{0,3}Out|out)[A-Z_]|(?i:outbuf)"),
)
_PARAMETER = re.compile(r"(\w+)\s*(?:\[\w*\]\s*)?[,)]")


def ioctl_table(project: Project) -> tuple[Ioctl, ...]:
    """One row for each code and the function that selects it."""
    rows: dict[tuple[str, str, str], Ioctl] = {}
    for path, facts in project.facts.items():
        for selection in facts.selections:
            if row := _row(project, path, selection):
                key = row.file, row.dispatcher, row.name
                rows[key] = _merged(rows[key], row) if key in rows else row
    handed = {
        (r.handler_file, r.handler, r.name) for r in rows.values() if r.handler != r.dispatcher
    }
    # A handler that looks at the code again, and hands it to no one, adds nothing.
    kept = (row for key, row in rows.items() if key not in handed or row.handler != row.dispatcher)
    return tuple(sorted(kept, key=lambda row: (row.file, row.line, row.name)))


def _merged(first: Ioctl, second: Ioctl) -> Ioctl:
    """A dispatcher may check a code in one place and carry it out in another."""
    kept = second if first.handler == first.dispatcher != second.handler else first
    return evolve(
        kept,
        input_length=first.input_length or second.input_length,
        output_length=first.output_length or second.output_length,
    )


def _row(project: Project, path: str, selection: Selection) -> Ioctl | None:
    dispatcher = project.index.function_at(path, selection.line)
    handler, call = _handler(project, path, selection, dispatcher)
    if handler is None or (
        handler == dispatcher and _ONLY_LOGS.search(project.symbols[handler].name)
    ):
        return None
    code = project.constants.number(selection.label, path)
    if (
        code is not None
        and code <= 0xFFFF
        and selection.label not in project.constants.control_codes
    ):
        return None  # a service control or a private enumeration, with no device type
    decoded = None if code is None else symbols.Ioctl(selection.label, code, path, 0)
    tests = list(_length_tests(project, path, selection, handler, call))
    required = (
        next((each.requirement for each in tests if direction.search(each.variable)), "")
        for direction in _DIRECTIONS
    )
    symbol = project.symbols[handler]
    return Ioctl(
        selection.label,
        code,
        decoded.method if decoded else "",
        decoded.access if decoded else "",
        symbol.name,
        path,
        selection.line,
        "" if dispatcher is None else project.symbols[dispatcher].name,
        symbol.file,
        symbol.line,
        *required,
    )


def _handler(
    project: Project, path: str, selection: Selection, dispatcher: int | None
) -> tuple[int | None, Call | None]:
    """The function that is given the request or decides its status; else the dispatcher."""
    if selection.row:
        named = (project.resolve(cell.lstrip("&"), path, None) for cell in selection.row)
        return next((number for number in named if number is not None), None), None
    calls = [call for call in selection.calls if not _HELPER.search(call.name)]
    best: tuple[int | None, Call | None] = dispatcher, None
    best_score = 1
    for call in calls:
        target = project.resolve(call.name, path, dispatcher)
        if target is not None and (call.gives_status or not selection.compared):
            given = any(_REQUEST.search(argument) for argument in call.arguments)
            score = call.gives_status + given + (len(calls) <= 2) + (len(calls) == 1)
            if score > best_score:
                best, best_score = (target, call), score
    return best


def _length_tests(
    project: Project, path: str, selection: Selection, handler: int, call: Call | None
) -> Iterator[Length]:
    """The tests under the label, then the handler's, in the dispatcher's names for its lengths."""
    yield from _between(project.facts[path].lengths, *selection.span)
    if call is None and not selection.row:
        return
    symbol = project.symbols[handler]
    facts = project.facts[symbol.file]
    parameters = _PARAMETER.findall(symbol.signature)
    passed = dict(zip(parameters, call.arguments if call else (), strict=False))
    for test in _between(facts.lengths, symbol.line, symbol.end_line):
        # A handler that selects again has tests that belong to other codes.
        labels = {e.label for e in facts.selections if e.span[0] <= test.line <= e.span[1]}
        if selection.label in labels or not labels:
            yield test._replace(variable=re.split(r"\W", passed.get(test.variable, ""))[-1])
            yield test


def _between(tests: Sequence[Length], first: int, last: int) -> Iterator[Length]:
    return (test for test in tests if first <= test.line <= last)
