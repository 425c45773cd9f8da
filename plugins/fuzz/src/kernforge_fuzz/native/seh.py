"""Rewrites structured exception handling, which clang has only for Windows, into plain C.

A `__try` opens a frame that `kf_raise` jumps back to. Before a `__finally`, each way out of the
block is numbered and sent through the handler, which then takes that way:

    __try { if (a) return 1; } __finally { f(); }

    { frame; int way = 0;
      if (!_setjmp(frame)) { if (a) { result = 1; way = 1; goto end; } } else way = -1;
      end: { f(); }
      if (way < 0) raise again; if (way == 1) return result; }
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from kernforge_fuzz.native.ctext import Code, Edit, Item, one_line
from kernforge_source.preprocess.lexer import STRING

_TRY = re.compile(r"\b(?:_{0,2}try|TRY)(?=\s*\{)")
_HANDLER = re.compile(r"\s*(?:_{0,2}(except|finally)|(FINALLY))\b")
_LEAVE = re.compile(r"(?<![\w.>])(?<!goto )(?:_{0,2}leave|LEAVE)(?=\s*;)")
_JUMP = re.compile(r"\b(return|goto|break|continue|for|while|do|switch)\b")
_NOT_OF_TYPE = re.compile(
    rf"\b(?:static|extern|inline|__inline__|virtual|const)\b(?!.*\*)|{STRING}"
)


def rewrite(code: Code) -> Code:
    pieces, position = [], 0
    for item in code.items:
        if not item.name or not _TRY.search(code.masked, item.body, item.end):
            continue
        body = _rewrite_body(Code(code.text[item.body : item.end]), _result_type(code, item))
        pieces += [code.text[position : item.body], body]
        position = item.end
    return Code("".join(pieces) + code.text[position:]) if pieces else code


def _result_type(code: Code, item: Item) -> str:
    header = one_line(code.text[item.start : item.body])
    before_name = re.split(
        rf"(?:\w+\s*::\s*)*~?\b{re.escape(item.name.split(':')[-1])}\s*\(", header
    )
    return " ".join(_NOT_OF_TYPE.sub("", before_name[0]).split()) or "void"


def _rewrite_body(body: Code, result: str) -> str:
    # Last first, so that an inner block is plain C by the time that its outer one is read.
    starts = [match.start() for match in _TRY.finditer(body.masked)]
    for number, start in enumerate(reversed(starts)):
        body = body.edited(_rewrite_try(body, start, number, result))
    declaration = f"{result} kf_result; " if result != "void" and "kf_result" in body.text else ""
    return "{ " + declaration + body.text[1:]


def _rewrite_try(code: Code, start: int, number: int, result: str) -> list[Edit]:
    block = code.masked.index("{", start)
    end = code.closing[block]
    handler = _HANDLER.match(code.masked, end)
    if not handler:  # C++'s own try
        return []
    frame, label, way = f"kf_frame{number}", f"kf_end{number}", f"kf_way{number}"
    catches = handler[1] == "except"
    opening = (
        f"{{ kf_try {frame} __attribute__((cleanup(kf_leave))); int {way} = 0; "
        f"kf_enter(&{frame}, {int(catches)}); if (!_setjmp(&{frame})) "
    )
    closing = f" else {way} = -1; {label}: kf_leave(&{frame}); "
    edits = [(start, block, opening)]
    edits += [(*each.span(), f"goto {label}") for each in _LEAVE.finditer(code.masked, block, end)]
    if catches:
        condition_end = code.after_bracket(handler.end())
        handler_end = code.after_bracket(condition_end)
        return [
            *edits,
            (end, handler.end(), f"{closing}if ({way}) {{ if (!"),
            (condition_end, condition_end, ") kf_raise(kf_exception_code); "),
            (handler_end, handler_end, " } }"),
        ]
    onward = f"if ({way} < 0) kf_raise(kf_code); "
    for index, (first, last, jump) in enumerate(_exits(code, block, end), 1):
        through = f"{way} = {index}; goto {label}; }}"
        if jump == "return" and code.masked[first + len(jump) : last - 1].strip():
            keep = "" if result == "void" else "kf_result ="
            edits += [(first, first + len(jump), f"{{ {keep}"), (last, last, through)]
            onward += f"if ({way} == {index}) return {keep.removesuffix(' =')}; "
        else:
            edits.append((first, last, "{ " + through))
            onward += f"if ({way} == {index}) {one_line(code.text[first:last])} "
    handler_end = code.after_bracket(handler.end())
    saved = f"{{ int kf_abnormal = {way} != 0, kf_code = kf_exception_code; "
    return [
        *edits,
        (end, handler.end(), closing + saved),
        (handler_end, handler_end, f" {onward}}} }}"),
    ]


def _exits(code: Code, block: int, end: int) -> Iterator[tuple[int, int, str]]:
    """The jumps that leave a block."""
    inside = {"break": 0, "continue": 0}  # where the enclosing loop or switch ends
    for jump in _JUMP.finditer(code.masked, block, end):
        word, start, last = jump[1], jump.start(), code.statement_end(jump.start())
        if word in ("for", "while", "do", "switch"):
            for kind in ("break",) if word == "switch" else inside:
                inside[kind] = max(inside[kind], last)
        elif word == "goto":
            label = re.compile(rf"\b{re.escape(code.next_token(jump.end())[1])}\s*:")
            if not label.search(code.masked, block, end):
                yield start, last, word
        elif start >= inside.get(word, 0):
            yield start, last, word
