"""Follows `#include`, `#if` and `#define` through one translation unit."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from kernforge.files import decode
from kernforge_source.preprocess import conditions, lexer
from kernforge_source.preprocess.lexer import STRING, Segment
from kernforge_source.preprocess.macros import Expander, Macro
from kernforge_source.problems import Problem, Unsupported
from kernforge_source.tree import read_source

T = TypeVar("T")

MAX_INCLUDE_DEPTH = 100
MAX_INCLUDES = 20_000
MAX_UNIT_BYTES = 64 << 20

_HEADER_NAME = re.compile(r'"([^"]+)"|<([^>]+)>')
_PACK_HEADER = re.compile(r"pshpack(\d+)\.h|poppack\.h")
_BRACE = re.compile(rf'(?:\bnamespace\b[\w\s:]*|\bextern\s*"C[+]*"\s*)\{{|{STRING}|[{{}}]')
# Their meaning is built in, whatever a portability header defines them as.
_RESERVED = re.compile(r"_(?:In|Out|Inout|IRQL|Acquires|Releases|Must|Use)_\w*|try|except|finally")

# (header name, the including file, whether it is in quotes) -> path, or None to go without
Resolver = Callable[[str, str, bool], str | None]


class Section(NamedTuple):
    """Expanded text from one file, with no include in it. Its first line is `line`."""

    file: str
    line: int
    text: str


class Files:
    """Lexed files, kept so that the units of one project share their headers' work."""

    def __init__(self) -> None:
        self._segments: dict[str, list[Segment] | str] = {}
        self.lines: dict[str, int] = {}
        self.stamps: dict[str, bytes] = {}

    def add(self, path: str, text: str) -> None:
        self._segments[path] = lexer.split(text)
        self.lines[path] = text.count("\n") + (not text.endswith("\n") and bool(text))

    def segments(self, path: str) -> list[Segment]:
        if path not in self._segments:
            data, self.stamps[path], error = read_source(path)
            try:
                if error:
                    raise ValueError(error)
                self.add(path, decode(data))
            except ValueError as cause:
                self._segments[path] = f"not read: {cause}"
        segments = self._segments[path]
        if isinstance(segments, str):
            raise Unsupported(segments)
        return segments


class _Text:
    """The section being gathered. Line ends stand in for whatever was left out."""

    def __init__(self, file: str, line: int, opening: str) -> None:
        self.file, self.first_line, self.line = file, line, line
        self.pieces = [opening]
        self.empty = True

    def add(self, text: str, line: int) -> None:
        self.pieces += ("\n" * (line - self.line), text)
        self.line = max(line, self.line) + text.count("\n")
        self.empty = False

    def inside_braces(self) -> bool:
        """Whether a body or initialiser is open. Namespaces and `extern "C"` do not count."""
        opened: list[bool] = []
        for brace in _BRACE.findall("".join(self.pieces)):
            if brace[-1] == "{":
                opened.append(brace == "{")
            elif brace == "}" and opened:
                opened.pop()
        return any(opened)


class Preprocessor:
    """After `run`, `sections` holds the unit's text and `macros` what is defined at its end.

    Pragmas that matter to later stages become `__kf_pack(N)` and `__kf_section(NAME)`.
    """

    def __init__(self, files: Files, macros: dict[str, Macro], resolve: Resolver) -> None:
        self.macros = macros
        self.sections: list[Section] = []
        self.problems: list[Problem] = []
        self.visited: dict[str, None] = {}
        self.placed: dict[str, str] = {}  # function -> the section that alloc_text gives it
        self.defined: list[tuple[Macro, str, int]] = []
        self._files = files
        self._resolve = resolve
        self._active: list[str] = []
        self._once: set[str] = set()
        self._includes = self._bytes = 0
        self._packs = [0]
        self._code_sections = [""]

    def run(self, path: str) -> None:
        self.visited[path] = None
        try:
            segments = self._files.segments(path)
        except Unsupported as error:
            self.problems.append(Problem(path, 0, "", str(error)))
            return
        self._active.append(path)
        text = self._new_text(path, 1)
        # For each open #if: True while its branch is live, False before one is, None after.
        branches: list[bool | None] = []
        live = True
        for segment in segments:
            directive = segment.directive
            try:
                if directive in _CONDITIONALS:
                    live = False
                    self._branch(segment, branches)
                    live = not branches or branches[-1] is True
                elif not live:
                    continue
                elif directive is None:
                    text.add(self._expanded(segment, path), segment.line)
                elif directive == "include":
                    text = self._include(segment, text)
                else:
                    self._directive(segment, text)
            except Unsupported as error:
                live = not branches or branches[-1] is True
                self.problems.append(Problem(path, segment.line, "", str(error)))
        if branches:
            self.problems.append(Problem(path, segments[-1].line, "", "an #if has no #endif"))
        self._flush(text)
        self._active.pop()

    def _branch(self, segment: Segment, branches: list[bool | None]) -> None:
        directive = segment.directive or ""
        if directive.startswith("if"):
            branches.append(False if not branches or branches[-1] else None)
        elif not branches:
            raise Unsupported(f"#{directive} has no #if")
        elif directive == "endif":
            branches.pop()
            return
        if branches[-1] is not False:
            branches[-1] = None
        elif directive.endswith("def"):
            name = re.split(r"[^\w$]", segment.text, maxsplit=1)[0]
            branches[-1] = (name in self.macros) != directive.endswith("ndef")
        else:
            branches[-1] = directive == "else" or conditions.holds(segment.text, self.macros)

    def _expanded(self, segment: Segment, path: str) -> str:
        if self._bytes > MAX_UNIT_BYTES:
            raise Unsupported(f"the file and its headers pass {MAX_UNIT_BYTES >> 20} MiB")
        lookup = self.macros.get
        for names, definitions, earlier, failures in segment.memo:  # noqa: B007
            if list(map(lookup, names)) == definitions:
                text: str = earlier
                break
        else:
            expander = Expander(self.macros)
            text, failures = expander.expand(segment.text), expander.failures
            if len(self._active) > 1:
                names = list(expander.consulted)
                segment.memo[3:] = []
                segment.memo.insert(0, (names, list(map(lookup, names)), text, failures))
        self._bytes += len(text)
        self.problems += [Problem(path, segment.line + f.line, "", str(f)) for f in failures]
        return text

    def _directive(self, segment: Segment, text: _Text) -> None:
        if segment.directive == "define":
            if not segment.memo:
                macro = Macro(segment.text)
                segment.memo.append(None if _RESERVED.fullmatch(macro.name) else macro)
            if macro := segment.memo[0]:
                self.macros[macro.name] = macro
                self.defined.append((macro, text.file, segment.line))
        elif segment.directive == "undef":
            self.macros.pop(segment.text, None)
        elif segment.directive == "pragma":
            name, *arguments = re.findall(r"[\w.$:]+", segment.text) or [""]
            if name == "once":
                self._once.add(text.file)
            elif name == "alloc_text" and arguments:
                self.placed.update(dict.fromkeys(arguments[1:], arguments[0]))
            elif name == "pack":
                text.add(self._pack(arguments), segment.line)
            elif name == "code_seg":
                names = [each for each in arguments if each not in ("push", "pop")]
                _restack(self._code_sections, arguments, names[0] if names else None, "")
                text.add(f" __kf_section({self._code_sections[-1]}) ", segment.line)

    def _pack(self, arguments: list[str]) -> str:
        sizes = [int(each) for each in arguments if each in ("1", "2", "4", "8", "16")]
        _restack(self._packs, arguments, sizes[0] if sizes else None, 0)
        return f" __kf_pack({self._packs[-1]}) "

    def _include(self, segment: Segment, text: _Text) -> _Text:
        named = _HEADER_NAME.match(segment.text) or _HEADER_NAME.match(
            Expander(self.macros).expand(segment.text).strip()
        )
        if not named:
            return text
        name = (named[1] or named[2]).strip()
        if packing := _PACK_HEADER.fullmatch(name.lower()):
            text.add(self._pack(["push", packing[1]] if packing[1] else ["pop"]), segment.line)
            return text
        path = self._resolve(name, text.file, named[1] is not None)
        if path is None or path in self._once:
            return text
        self._includes += 1
        if self._active.count(path) > 1:  # once more is normal: a guard then ends it
            raise Unsupported(f"{name} includes itself, with no guard")
        if len(self._active) >= MAX_INCLUDE_DEPTH or self._includes > MAX_INCLUDES:
            raise Unsupported(f"{name} is left out: too many includes, or nested too deeply")
        if not text.empty and text.inside_braces():
            first = len(self.sections)
            self.run(path)
            inner = " ".join(section.text for section in self.sections[first:])
            del self.sections[first:]
            text.add(inner.replace("\n", " "), segment.line)
            return text
        self._flush(text)
        self.run(path)
        return self._new_text(text.file, segment.line)

    def _new_text(self, path: str, line: int) -> _Text:
        pack, code = self._packs[-1], self._code_sections[-1]
        return _Text(path, line, f"__kf_pack({pack}) __kf_section({code}) " if pack or code else "")

    def _flush(self, text: _Text) -> None:
        if not text.empty:
            self.sections.append(Section(text.file, text.first_line, "".join(text.pieces)))


_CONDITIONALS = frozenset(("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif"))


def _restack(stack: list[T], arguments: list[str], value: T | None, default: T) -> None:
    """The push, pop and reset forms that `#pragma pack` and `#pragma code_seg` share."""
    if "push" in arguments:
        stack.append(stack[-1])
    elif "pop" in arguments and len(stack) > 1:
        stack.pop()
    if value is not None or not arguments:
        stack[-1] = default if value is None else value
