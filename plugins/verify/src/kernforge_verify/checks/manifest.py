"""Reads an ETW instrumentation manifest, and finds where it contradicts itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from attrs import define, field

from kernforge.files import read_text

MAX_BYTES = 8 << 20
MAX_DEPTH = 64

_GUID = re.compile(r"\{[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\}", re.IGNORECASE)
_MESSAGE = re.compile(r"\$\(string\.(.+)\)")
_INSERT = re.compile(r"%%\d*|%(\d{1,3})")
# An event's attribute, and the elements and attributes that can define its value.
_DEFINITIONS = {
    "template": (("template",), ("tid",)),
    "keywords": (("keyword",), ("name",)),
    "task": (("task",), ("name",)),
    "opcode": (("opcode",), ("name",)),
    "level": (("level",), ("name",)),
    "channel": (("channel", "importChannel"), ("chid", "name")),
}


@define
class Element:
    name: str
    line: int
    attributes: dict[str, str]
    children: list[Element] = field(factory=list)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "").strip()

    def all(self, *names: str) -> Iterator[Element]:
        """Descendants with one of these names; with none, every descendant."""
        for child in self.children:
            if not names or child.name in names:
                yield child
            yield from child.all(*names)


class BadXml(ValueError):
    """The message starts with the line."""


def parse(path: Path) -> Element:
    parser = expat.ParserCreate()
    stack = [Element("", 1, {})]

    def start(name: str, attributes: dict[str, str]) -> None:
        element = Element(name.rpartition(":")[2], parser.CurrentLineNumber, attributes)
        stack[-1].children.append(element)
        stack.append(element)
        if len(stack) > MAX_DEPTH:
            raise BadXml(f"{element.line}: it is nested more than {MAX_DEPTH} deep")

    def refuse_entity(*_: object) -> None:
        raise BadXml(f"{parser.CurrentLineNumber}: entity declarations are not supported")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda name: stack.pop()
    parser.EntityDeclHandler = refuse_entity
    text = read_text(path, MAX_BYTES)
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise BadXml(
            f"{error.lineno}: not well-formed XML: {expat.ErrorString(error.code)}"
        ) from None
    return stack[0]


def providers(manifest: Element) -> list[Element]:
    """Event providers. Performance counters have providers too, which are another matter."""
    sections = manifest.all("events")
    return [child for each in sections for child in each.children if child.name == "provider"]


def templates(provider: Element) -> dict[str, list[Element]]:
    """The fields of each template."""
    return {
        each.get("tid"): [child for child in each.children if child.name in ("data", "struct")]
        for each in provider.all("template")
    }


def faults(manifest: Element) -> Iterator[tuple[int, str]]:
    strings = {each.get("id"): each.get("value") for each in manifest.all("string")}
    if not any(manifest.all("instrumentationManifest", "instrumentation")):
        yield 1, "it has no <instrumentationManifest>"
    for element in manifest.all():
        if (found := _MESSAGE.fullmatch(element.get("message"))) and found[1] not in strings:
            yield element.line, f"the string {found[1]} is not in the string table"
    yield from _repeats(providers(manifest), "guid")
    for provider in providers(manifest):
        if not _GUID.fullmatch(provider.get("guid")):
            yield provider.line, f"the provider's guid {provider.get('guid')!r} is not a {{GUID}}"
        events = list(provider.all("event"))
        yield from _repeats(events, "symbol")
        yield from _repeats(events, "value", "version")
        yield from _undefined(provider)
        fields = templates(provider)
        for event in events:
            message = _MESSAGE.fullmatch(event.get("message"))
            inserts = _INSERT.findall(strings.get(message[1], "")) if message else []
            own = fields.get(event.get("template"), [])
            count = len(own) + sum(len(each.children) for each in own)
            if (highest := max(map(int, filter(None, inserts)), default=0)) > count:
                yield (
                    event.line,
                    f"its message inserts %{highest}, but the event has {count} fields",
                )


def _repeats(elements: list[Element], *attributes: str) -> Iterator[tuple[int, str]]:
    first: dict[tuple[object, ...], int] = {}
    for element in elements:
        if value := element.get(attributes[0]):
            key = tuple(_canonical(name, element.get(name)) for name in attributes)
            if key in first:
                yield element.line, f"the {attributes[0]} {value} is also used on line {first[key]}"
            first.setdefault(key, element.line)


def _canonical(attribute: str, text: str) -> object:
    if attribute == "symbol":
        return text
    try:
        return int(text or "0", 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        return text.lower()


def _undefined(provider: Element) -> Iterator[tuple[int, str]]:
    for attribute, (elements, keys) in _DEFINITIONS.items():
        defined = {each.get(key) for each in provider.all(*elements) for key in keys}
        for event in provider.all("event"):
            value = event.get(attribute)
            for name in value.split() if attribute == "keywords" else filter(None, [value]):
                # A prefix, as in win:Error, names something that Windows defines.
                if name not in defined and ":" not in name:
                    yield event.line, f"the {attribute.rstrip('s')} {name} is not defined"
    maps = {each.get("name") for each in provider.all("valueMap", "bitMap")}
    for data in provider.all("data"):
        if data.get("map") and data.get("map") not in maps:
            yield data.line, f"the map {data.get('map')} is not defined"
