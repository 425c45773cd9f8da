"""The structure of a bash or PowerShell script, from tree-sitter."""

from __future__ import annotations

import functools
import re

from tree_sitter import Language, Node, Parser

from kernforge_guard.shell.readers import read_without_grammar
from kernforge_guard.shell.readers.bash import BashReader
from kernforge_guard.shell.syntax import (
    Expression,
    Function,
    Group,
    Items,
    Loop,
    Pipeline,
    Script,
    Variable,
    Word,
)

_BASH_CONTAINERS = (
    *("program", "list", "do_group", "compound_statement", "negated_command", "if_statement"),
    *("elif_clause", "else_clause", "while_statement", "case_statement", "case_item"),
)


def read(text: str, shell: str) -> Script | None:
    """None where the grammar errs."""
    # The grammar hangs the rest of a here-document's line below it, out of its pipeline.
    if shell == "bash" and "<<" in text:
        return None
    # PowerShell's takes a `#` inside a word for a comment, and an escaped `;` for a real one.
    if shell == "powershell" and re.search(r"\S#|`\S", text):
        return None
    root = _parser(shell).parse(text.encode("utf-8", "replace")).root_node
    if root.has_error:
        return None
    return _bash(root) if shell == "bash" else _powershell(root)


@functools.cache
def _parser(shell: str) -> Parser:
    if shell == "bash":
        import tree_sitter_bash

        return Parser(Language(tree_sitter_bash.language()))
    import tree_sitter_powershell

    return Parser(Language(tree_sitter_powershell.language()))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def _bash(node: Node | None) -> Script:
    if node is None:
        return []
    field = node.child_by_field_name
    if node.type == "for_statement":
        values = [_word(each) for each in node.children_by_field_name("value")]
        source = Expression([Items(values or [[Variable("@")]])])
        return [Loop(_text(field("variable")), source, _bash(field("body")))]
    if node.type == "function_definition":
        return [Function(_text(field("name")), [], _bash(field("body")))]
    if node.type == "c_style_for_statement":
        return _bash(field("body"))
    if node.type == "pipeline":
        return [Pipeline([Group(_bash(stage)) for stage in node.named_children])]
    if node.type not in (*_BASH_CONTAINERS, "subshell") or _text(node).startswith("(("):
        in_list = node.parent is not None and node.parent.type == "list"
        return read_without_grammar(_text(node) + "\n" * (not in_list), "bash")
    patterns = node.children_by_field_name("value")
    body: Script = [Expression(_word(pattern)) for pattern in patterns if "$(" in _text(pattern)]
    body += [
        each for child in node.named_children if child not in patterns for each in _bash(child)
    ]
    return [Group(body, isolated=True)] if node.type == "subshell" else body


def _word(node: Node) -> Word:
    return BashReader(_text(node)).word()


def _powershell(node: Node) -> Script:
    from kernforge_guard.shell.readers.powershell import parameter_names

    if node.type == "pipeline" or node.type.endswith("_expression"):
        return read_without_grammar(_text(node) + "\n", "powershell")
    first = {child.type: child for child in reversed(node.named_children)}
    if node.type == "foreach_statement" and {"pipeline", "statement_block"} <= first.keys():
        source, body = _powershell(first["pipeline"]), _powershell(first["statement_block"])
        return [Loop(_text(first.get("variable")).lstrip("$"), Group(source), body)]
    body = [each for child in node.named_children for each in _powershell(child)]
    if node.type == "function_statement":
        head = first.get("function_parameter_declaration") or first.get("script_block")
        return [Function(_text(first.get("function_name")), parameter_names(_text(head)), body)]
    return body
