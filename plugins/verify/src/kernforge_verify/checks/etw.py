"""An ETW manifest against the C or C++ code that uses it.

The message compiler makes a macro `EventWrite<symbol>` for each event, taking the fields of its
template, and `EventRegister<name>` and `EventUnregister<name>` for each provider.
"""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from kernforge import KernforgeError
from kernforge.categories import head
from kernforge.contracts import StepResult
from kernforge.files import MAX_TEXT_BYTES
from kernforge.output import counted
from kernforge_verify.checks import manifest
from kernforge_verify.checks.common import closeness, line_at, verdict, without_comments
from kernforge_verify.checks.manifest import Element

_CALL = re.compile(r"(#\s*define\s+)?\bEvent(Write|Register|Unregister)(\w+)\s*\(")
_MACROS = ("EventWrite", "EventRegister", "EventUnregister")
_GENERATED = "MCGEN_TRACE_CONTEXT"  # only the message compiler's header has it
_WINDOWS_OWN = ("Ex", "String", "Transfer", "StartScenario", "EndScenario", "NoRegistration")
_VARIANT = re.compile(r"_AssumeEnabled$")
_LONGEST_CALL = 10_000
_NUMBER = r"\s*,?\s*\{?\s*0x([0-9a-f]+)[ul]*"


@frozen
class _Call:
    """`arguments` is None where a macro hides how many there are."""

    file: Path
    line: int
    verb: str
    name: str
    arguments: int | None

    def fault(self, text: str) -> str:
        return f"{self.file.name}:{self.line}: Event{self.verb}{self.name} {text}"


def is_used_in(path: Path, sources: Sequence[Path]) -> bool:
    """Whether any of the sources lies beside the manifest, or uses a name that it defines."""
    if any(source.parent == path.parent for source in sources):
        return True
    signs = (*_macro_names(path), f"{path.stem}.h") if sources else ()
    texts = (head(source, MAX_TEXT_BYTES) for source in sources)
    return any(sign in text for text in texts for sign in signs)


def check(manifests: Sequence[Path], sources: Sequence[Path], path: Path) -> StepResult:
    try:
        root = manifest.parse(path)
    except manifest.BadXml as error:
        return StepResult("failed", f"{path.name}:{error}")
    problems = [f"{path.name}:{line}: {fault}" for line, fault in sorted(manifest.faults(root))]
    code = _code_for(path, manifests, sources)
    calls = [call for source, text in code.items() for call in _calls(source, text)]
    own: list[_Call] = []
    for provider in manifest.providers(root):
        fields = _event_fields(provider)
        writes = [call for call in calls if call.verb == "Write" and call.name in fields]
        problems += _wrong_arguments(writes, fields)
        problems += _registration(provider, writes, calls)
        problems += _other_guids(provider, code)
        own += writes
    known = {name for each in manifests for name in _macro_names(each)}
    problems += _unknown_macros(path, known, calls, code)
    events = counted(sum(1 for _ in root.all("event")), "event")
    uses = f"checked against {counted(len(own), 'write')}" if own else "no code writes them"
    return verdict(problems, f"{events}; {uses}")


def _provider_name(provider: Element) -> str:
    return re.sub(r"\W", "_", provider.get("name"))


def _event_fields(provider: Element) -> dict[str, list[Element]]:
    templates = manifest.templates(provider)
    events = provider.all("event")
    return {
        e.get("symbol"): templates.get(e.get("template"), []) for e in events if e.get("symbol")
    }


def _macro_names(path: Path) -> list[str]:
    with contextlib.suppress(manifest.BadXml, KernforgeError):
        providers = manifest.providers(manifest.parse(path))
        return [
            *(f"EventWrite{name}" for each in providers for name in _event_fields(each)),
            *(
                f"Event{verb}{_provider_name(each)}"
                for each in providers
                for verb in ("Register", "Unregister")
            ),
            *filter(None, (each.get("symbol") for each in providers)),
        ]
    return []


def _code_for(path: Path, manifests: Sequence[Path], sources: Sequence[Path]) -> dict[Path, str]:
    """Source that may use ETW. Where manifests share names, each file goes with the nearest."""
    names = set(_macro_names(path))
    rivals = [each for each in manifests if each != path and names & set(_macro_names(each))]

    signs = [*_MACROS, *(name for name in names if not name.startswith(_MACROS))]
    code = {}
    for source in sources:
        if all(closeness(source, path) >= closeness(source, rival) for rival in rivals):
            text = head(source, MAX_TEXT_BYTES)
            if any(sign in text for sign in signs) and _GENERATED not in text:
                code[source] = without_comments(text, keep_strings=False)
    return code


def _calls(file: Path, text: str) -> Iterator[_Call]:
    for found in _CALL.finditer(text):
        if not found[1]:
            count = _argument_count(text[found.end() : found.end() + _LONGEST_CALL])
            line = line_at(text, found.start())
            yield _Call(file, line, found[2], _VARIANT.sub("", found[3]), count)


def _argument_count(text: str) -> int | None:
    depth = commas = 0
    for found in re.finditer(r"[(\[{}\]),#]|__VA_ARGS__|_cast\s*<[^<>]*>", text):
        token = found[0]
        if token in ("#", "__VA_ARGS__"):
            return None
        depth += (token in "([{") - (token in ")]}")
        commas += token == "," and depth == 0
        if depth < 0:
            return commas + 1 if text[: found.start()].strip() else 0
    return None


def _wrong_arguments(writes: Sequence[_Call], fields: dict[str, list[Element]]) -> Iterator[str]:
    """Kernel-mode macros take an activity id first; most of the calls show which kind these are."""
    countable = [
        (call, call.arguments - len(fields[call.name]))
        for call in writes
        if call.arguments is not None and all(each.name == "data" for each in fields[call.name])
    ]
    votes = Counter((call.file.parent, extra) for call, extra in countable)
    for call, extra in countable:
        folder = call.file.parent
        usual = [each for each in (0, 1) if votes[folder, each] >= votes[folder, 1 - each]]
        if extra not in usual:
            wanted = counted(len(fields[call.name]), "field")
            wanted += " and an activity id" if usual == [1] else ""
            yield call.fault(f"gets {counted(call.arguments or 0, 'argument')} for {wanted}")


def _registration(
    provider: Element, writes: Sequence[_Call], calls: Sequence[_Call]
) -> Iterator[str]:
    name = _provider_name(provider)
    own = {call.verb: call for call in calls if call.name in (name, f"ByGuid{name}")}
    if writes and "Register" not in own:
        yield writes[0].fault(f"writes nothing: EventRegister{name} is never called")
    elif "Register" in own and "Unregister" not in own:
        yield own["Register"].fault(f"has no EventUnregister{name}")


def _other_guids(provider: Element, code: dict[Path, str]) -> Iterator[str]:
    """Code that spells out the provider's GUID by hand."""
    symbol, wanted = provider.get("symbol"), re.sub(r"[{}-]", "", provider.get("guid")).lower()
    pattern = re.compile(rf"\b{re.escape(symbol)}\s*=?(?i:{_NUMBER * 11})")
    for file, text in code.items() if symbol else ():
        for found in pattern.finditer(text):
            parts = zip(found.groups(), (8, 4, 4, *[2] * 8), strict=True)
            if "".join(f"{int(part, 16):0{width}x}" for part, width in parts) != wanted:
                where = f"{file.name}:{line_at(text, found.start())}"
                yield f"{where}: {symbol} is not the manifest's {provider.get('guid')}"


def _unknown_macros(
    path: Path, known: set[str], calls: Sequence[_Call], code: dict[Path, str]
) -> Iterator[str]:
    """Calls that look generated, in the manifest's folder or its users' files, and are not."""
    names = set(_macro_names(path))
    users = {call.file for call in calls if f"Event{call.verb}{call.name}" in names}
    defined = {
        found[1] or found[2]
        for text in code.values()
        for found in re.finditer(r"#\s*define\s+(Event\w+)|\b(Event\w+)\s*\([^;{}()]*\)\s*\{", text)
    }
    for call in calls:
        macro = f"Event{call.verb}{call.name.removeprefix('ByGuid')}"
        near = call.file in users or call.file.parent == path.parent
        if near and macro not in known | defined and call.name not in _WINDOWS_OWN:
            yield call.fault("is not in the manifest")
