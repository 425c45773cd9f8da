"""Turns Microsoft's dialect into text that the C and C++ grammars accept.

Annotations are blanked, which keeps every offset, and remembered by where they stood.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from kernforge_source.preprocess.lexer import STRING

_SAL_FAMILIES = (
    "In|Out|Inout|Outptr|Outref|Deref|Pre|Post|Ret|Result|Field|Struct|When|At|Always|On|Success"
    "|Return|Check|Must|Use|IRQL|Kernel|Acquires|Releases|Requires|Guarded|Write|Interlocked|Has"
    "|Create|Lock|No|Benign|Function|Called|Dispatch|Flt|Analysis|Null|NullNull|Notnull|Maybenull"
    "|Notvalid|Valid|Maybevalid|Printf|Scanf|Literal|Notliteral|Reserved|Const|Points|Frees|COM"
    "|Readable|Writable|Satisfies|Unchanged|Maybe|Raises|Strict|Enum|Translates|Group|Inexpressible"
    "|Unreferenced|Moves|Replaces|Detaches"
)
_OLD_SAL = (
    "in|out|inout|deref|drv|field|bcount|ecount|nullterminated|nullnullterminated|checkReturn"
    "|success|reserved|callback|fallthrough|analysis|format|range|post|pre|allocator|override"
    "|struct|data|control|on_failure|encoded_pointer|kernel|user|volatile|nonvolatile|notnull|maybenull"
)
_NOTED = (
    "__declspec|_declspec|__pragma|_Pragma|__attribute__|alignas|UFUNCTION|__kf_pack|__kf_section"
)
_ANNOTATION = re.compile(
    rf"(?=[_Ua\"'\[])(?:{STRING}|(?<![\w$])(?P<name>_(?:{_SAL_FAMILIES})_(?:\w*_)?"
    rf"|__(?:{_OLD_SAL})(?:_\w+)?|{_NOTED}|__?asm(?:__)?)(?![\w$])|\[\[[^\]\n]*\]\])".encode()
)
# Such as MYGAME_API, which the build defines.
_EXPORT_MACRO = re.compile(rb"\b[A-Z][A-Z0-9_]*_API(?=[ \t]+[A-Za-z_]\w*[ \t]*[\w:{(*&\n])")
_OPENING = re.compile(rb"\s*(?:volatile\s*)?([({])")
_BRACKET = re.compile(rf"{STRING}|[(){{}}]".encode())
# These take no arguments, so a parenthesis after one belongs to the declaration.
_BARE = re.compile(r"(?:_(?:In|Out|Inout|Outptr)(?:_opt)?_|__(?:in|out|inout)(?:_opt)?)")
_BLANKS = bytes(10 if byte == 10 else 32 for byte in range(256))

_BODY_DIALECT = re.compile(
    rf"(?=[\"'(_tefluUiI])(?:{STRING}|\(\s*(?P<name>[A-Za-z_]\w*)\s*\)(?=\s*(?P<next>&(?!&)|-(?!>)|[+*(]))"
    r"|(?<![\w.>])(?P<word>_?try(?=\s*\{)|_?except(?=\s*\()|_?finally(?=\s*\{)|_?leave(?=\s*;))"
    r"|(?<=[0-9a-fA-F])(?P<suffix>[uU]?[iI](?:64|32|16|8))\b)".encode()
)
# Valid code that the grammars reject, and what to give them in its place.
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rb"delete[ \t]*\[[ \t]*\]", b"delete "),
        (rb"->\*", b"->"),
        (rb"(new\b[^;\[\n]*?)\w+[ \t]*\*[ \t]*\[", rb"\1 size_t["),
        (rb"(if[ \t]+)(NT_SUCCESS\s*\((?:[^()]|\([^()]*\))*\))", rb"\1(\2)"),
        (rb"TRY(?<!\wTRY)(?=\s*\{)", b"__try"),
        (rb"FINALLY(?<!\wFINALLY)(?=\s*\{)", b"__finally"),
        (rb"LEAVE(?<!\wLEAVE)(?=\s*;)", b"__leave"),
    )
]
# `(f(x)) - 1` and `(a[2]) & m` would be read as casts to a function or an array type.
_LIKE_A_TYPE = re.compile(
    rf"{STRING}|\((?<!\w\()\s*(?P<name>[A-Za-z_]\w*)"
    r"(?=\s*(?:\((?:[\w\s,*]|\([\w\s,*]*\))*\)|\[[^\]\n]*\])+\s*\)\s*(?:&(?!&)|-(?!>)|[+*(]))".encode()
)
_WORD_BEFORE = re.compile(rb"(\w+|>)\s*$")
_OPERAND_FOLLOWS = frozenset((b"return", b"case", b"else", b"do", b"sizeof", b">"))


class Note(NamedTuple):
    offset: int
    name: str
    arguments: str


def blank(text: bytes | bytearray) -> bytes:
    return bytes(text).translate(_BLANKS)


def strip_annotations(text: bytes) -> tuple[bytearray, list[Note]]:
    if b"_API" in text:
        text = _EXPORT_MACRO.sub(lambda macro: blank(macro[0]), text)
    stripped = bytearray(text)
    notes: list[Note] = []
    position = 0
    while match := _ANNOTATION.search(text, position):
        start, position = match.span()
        if match["name"]:
            name, arguments = match["name"].decode(), b""
            opening = None if _BARE.fullmatch(name) else _OPENING.match(text, position)
            if opening and (opening[1] == b"(" or "asm" in name):
                position = _closing(text, opening.end())
                arguments = text[opening.end() : position - 1]
            elif "asm" in name:
                position += len(re.split(rb"[\n}]", text[position : position + 500])[0])
            notes.append(Note(start, name, arguments.decode("utf-8", "replace").strip()))
        elif text[start] != ord("["):
            continue
        stripped[start:position] = blank(text[start:position])
    return stripped, notes


def _closing(text: bytes, position: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(text, position, position + 20_000):
        depth += (bracket[0] in b"({") - (bracket[0] in b")}")
        if not depth:
            return bracket.end()
    return position


def normalize_body(body: bytes, is_type: Callable[[str, str], bool]) -> bytes:
    """Spell SEH with underscores, and settle whether `(x) - 1` is a cast: the grammar cannot.

    `is_type(name, the next character)` decides. Only line numbers are kept.
    """
    for pattern, replacement in _RESPELLINGS:
        body = pattern.sub(replacement, body)
    cpp_exceptions = re.search(rb"\bcatch\s*\(", body) is not None

    def rewrite(match: re.Match[bytes]) -> bytes:
        if name := match["name"]:
            before = _WORD_BEFORE.search(body, max(0, match.start() - 80), match.start())
            word = before[1] if before else b""
            if word and word not in _OPERAND_FOLLOWS:
                return match[0]
            if is_type(name.decode(), match["next"].decode()):
                return b"(const " + match[0][1:]
            return b"(" + match[0] + b")"
        if word := match["word"]:
            return word if word == b"try" and cpp_exceptions else b"__" + word.lstrip(b"_")
        if suffix := match["suffix"]:
            number = _WORD_BEFORE.search(body, max(0, match.start() - 80), match.start())
            if number and number[1][:1].isdigit():
                return suffix.lower().split(b"i")[0] + (b"ll" if suffix.endswith(b"64") else b"")
        return match[0]

    def as_value(match: re.Match[bytes]) -> bytes:
        name = match["name"]
        if not name or name == b"sizeof" or is_type(name.decode(), "["):
            return match[0]
        return match[0].removesuffix(name) + b"((" + name + b"))"

    return _LIKE_A_TYPE.sub(as_value, _BODY_DIALECT.sub(rewrite, body))
