"""Macro definitions and their expansion.

Expansion works on strings, not token lists, because most text holds no macro and can then be
copied in one piece. A use that spans lines expands on its first line and is followed by the line
ends that it swallowed, so every later token keeps its line.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from kernforge_source.preprocess.lexer import STRING
from kernforge_source.problems import Unsupported

MAX_EXPANSION_BYTES = 8 << 20
MAX_EXPANSION_DEPTH = 200

# Appended to a macro's name inside its own expansion, so that no rescan expands it.
_PAINT = "\x02"
_WORD = re.compile(rf"(?:L|u8|u|U)?(?:{STRING})|\d[\w.]*|[\w$]+\x02?")
_OPENING = re.compile(r"\s*\(")
_ARGUMENT_MARK = re.compile(rf"{STRING}|[(),]")
_LAST_WORD = re.compile(r"(?<![\w$])([\w$]+)\s*$")
_HEAD = re.compile(r"([\w$]+)(?:\(([^)]*)\))?(.*)", re.S)
_BODY_TOKEN = re.compile(rf"(?:L|u8)?(?:{STRING})|\s*##\s*|#@?\s*|\d[\w.]*|[\w$]+|\s+|.")
_SPACE_OR_STRING = re.compile(rf"{STRING}|\s+")
_OPTIONAL = re.compile(r"__VA_OPT__\s*\(((?:[^()]|\([^()]*\))*)\)")


class _Slot(NamedTuple):
    """Where an argument goes. `form` is expanded, raw, string or character."""

    argument: int
    form: str
    before: str = " "
    after: str = " "


class Macro:
    """A `constant` is a kernel constant: `#if` expands it, but in code it keeps its name."""

    __slots__ = ("_templates", "body", "constant", "name", "parameters", "variadic")

    def __init__(self, definition: str) -> None:
        head = _HEAD.match(definition)
        if not head:
            raise Unsupported("#define names no macro")
        self.name: str = head[1]
        self.body: str = head[3].strip()
        self.constant = False
        self.parameters: list[str] | None = None
        self.variadic = False
        self._templates: dict[bool, list[str | _Slot]] = {}
        if head[2] is not None:
            self.variadic = head[2].rstrip().endswith("...")
            names = head[2].split(",") if head[2].strip() else []
            self.parameters = [name.replace("...", "").strip() or "__VA_ARGS__" for name in names]

    def template(self, has_rest: bool) -> list[str | _Slot]:
        if has_rest not in self._templates:
            body = _OPTIONAL.sub(r" \1 " if has_rest else " ", self.body)
            self._templates[has_rest] = self._parse(_BODY_TOKEN.findall(body), has_rest)
        return self._templates[has_rest]

    def _parse(self, tokens: list[str], has_rest: bool) -> list[str | _Slot]:
        parameters = self.parameters or []
        parts: list[str | _Slot] = [""]
        marks = ["", *(token.strip() for token in tokens), ""]
        for before, token, after in zip(marks, tokens, marks[2:], strict=False):
            last = parts[-1]
            assert isinstance(last, str)
            if token in parameters:
                index = parameters.index(token)
                if self.variadic and index == len(parameters) - 1 and not has_rest:
                    # MSVC drops the comma before an empty __VA_ARGS__.
                    parts[-1] = last.rstrip().removesuffix(",") if before != "#" else last
                raw = "raw" if "##" in (before, after) else "expanded"
                form = {"#": "string", "#@": "character"}.get(before, raw)
                glued = before == "##" or form != raw
                parts += [
                    _Slot(index, form, "" if glued else " ", "" if after == "##" else " "),
                    "",
                ]
            elif token.strip() != "##" and not (token[0] == "#" and after in parameters):
                parts[-1] = last + token
        return parts


class Expander:
    """Expands one piece of text. `consulted` gathers every name that the result depends on."""

    def __init__(self, macros: dict[str, Macro], *, constants: bool = False) -> None:
        self.consulted: set[str] = set()
        self.failures: list[Unsupported] = []
        self._macros = macros
        self._constants = constants
        self._budget = MAX_EXPANSION_BYTES
        self._depth = 0

    def expand(self, text: str) -> str:
        """A use that passes a limit stays as written, and is listed in `failures`."""
        return self._expand(text, ()).replace(_PAINT, "")

    def _expand(self, text: str, active: tuple[str, ...]) -> str:
        macros = self._macros
        words = _WORD.findall(text)
        self.consulted.update(words)
        if macros.keys().isdisjoint(words):
            return text
        pieces: list[str] = []
        position = 0
        for word in _WORD.finditer(text):
            macro = macros.get(word[0])
            if macro is None or word.start() < position or (macro.constant and not self._constants):
                continue
            start, end = word.span()
            if macro.name in active:
                replacement = macro.name + _PAINT
            elif self._depth:
                replacement, end = self._use(macro, text, end, active)
            else:
                replacement, end = self._outermost_use(macro, text, start, end)
            pieces += (text[position:start], replacement)
            position = end
        pieces.append(text[position:])
        return "".join(pieces)

    def _outermost_use(self, macro: Macro, text: str, start: int, end: int) -> tuple[str, int]:
        self._budget = MAX_EXPANSION_BYTES >> min(2 * len(self.failures), 10)
        try:
            replacement, stop = self._use(macro, text, end, ())
        except Unsupported as error:
            self._depth = 0
            reason = f"the macro {macro.name} {error}"
            self.failures.append(Unsupported(reason, text.count("\n", 0, start)))
            return macro.name, end
        return replacement + "\n" * text.count("\n", start, stop), stop

    def _use(self, macro: Macro, text: str, end: int, active: tuple[str, ...]) -> tuple[str, int]:
        """The expansion of the macro whose name ends at `end`, and where its use ends."""
        self._depth += 1
        if self._depth > MAX_EXPANSION_DEPTH:
            raise Unsupported(f"nests deeper than {MAX_EXPANSION_DEPTH} levels")
        if macro.parameters is None:
            body = self._substitute(macro, [], active) if "##" in macro.body else macro.body
        elif call := _arguments(text, end):
            arguments, end = call
            body = self._substitute(macro, arguments, active)
        else:
            self._depth -= 1
            return macro.name, end
        self._budget -= len(body) + 64
        if self._budget < 0:
            raise Unsupported(f"expands to more than {MAX_EXPANSION_BYTES >> 20} MiB")
        result = self._expand(body, (*active, macro.name))
        # An expansion may end in a macro's name whose arguments follow the use.
        if _OPENING.match(text, end) and (last := _LAST_WORD.search(result, len(result) - 200)):
            tail = self._macros.get(last[1])
            if tail and tail.parameters is not None and tail.name not in active:
                rest, end = self._use(tail, text, end, active)
                result = result[: last.start()] + rest
        self._depth -= 1
        return _spaced(result), end

    def _substitute(self, macro: Macro, arguments: list[str], active: tuple[str, ...]) -> str:
        count = len(macro.parameters or ())
        if macro.variadic:
            arguments[count - 1 :] = [",".join(arguments[count - 1 :])]
        arguments = [each.strip() for each in arguments] + [""] * (count - len(arguments))
        expanded: dict[int, str] = {}
        pieces: list[str] = []
        for part in macro.template(macro.variadic and bool(arguments[count - 1])):
            if isinstance(part, str):
                pieces.append(part)
                continue
            argument = arguments[part.argument]
            if part.form == "expanded":
                if part.argument not in expanded:
                    expanded[part.argument] = _spaced(self._expand(argument, active))
                pieces.append(expanded[part.argument])
            else:
                pieces.append(_unexpanded(argument, part))
            self._budget -= len(pieces[-1])
            if self._budget < 0:
                break
        return "".join(pieces)


def _spaced(text: str) -> str:
    """Padded only where it could fuse with a neighbouring token."""
    if not text:
        return " "
    return (text if text[0] in "(\"'" else " " + text) + ("" if text[-1] in ")\"'" else " ")


def _unexpanded(argument: str, slot: _Slot) -> str:
    argument = argument.replace(_PAINT, "")
    if slot.form == "raw":
        return slot.before + argument + slot.after
    quote = '"' if slot.form == "string" else "'"
    return quote + _SPACE_OR_STRING.sub(_quoted, argument) + quote


def _quoted(match: re.Match[str]) -> str:
    return " " if match[0].isspace() else match[0].replace("\\", "\\\\").replace('"', '\\"')


def _arguments(text: str, position: int) -> tuple[list[str], int] | None:
    opening = _OPENING.match(text, position)
    if not opening:
        return None
    arguments: list[str] = []
    start, depth = opening.end(), 0
    for mark in _ARGUMENT_MARK.finditer(text, start):
        sign = mark[0]
        if sign == "(":
            depth += 1
        elif sign == ")" and depth:
            depth -= 1
        elif sign in ",)" and not depth:
            arguments.append(text[start : mark.start()].replace("\n", " "))
            start = mark.end()
            if sign == ")":
                return arguments, start
    return None
