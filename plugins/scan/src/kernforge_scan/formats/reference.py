"""docs/scan-rules.md. Write it with `python -m kernforge_scan.formats.reference FILE`."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Collection
from pathlib import Path

from kernforge.files import write_atomic
from kernforge_scan.formats import words
from kernforge_scan.rules import Rule, builtin_rules

_HEAD = """\
<!-- Generated from rules.toml: python -m kernforge_scan.formats.reference docs/scan-rules.md -->

# Scan rules

A rule's slug names it in findings, in `--only-slugs` and `--skip-slugs`, and in suppression
comments. `kernforge source-scan explain SLUG` prints an entry. See [Scanning source](scan.md).

| rule | class | severity |
|---|---|---|"""


def render(rules: Collection[Rule]) -> str:
    lines = [_HEAD]
    lines += [f"| [{r.slug}](#{r.slug}) | {r.bug_class} | {r.severity} |" for r in rules]
    for rule in rules:
        cwe = f", [CWE-{rule.cwe}]({words.cwe_address(rule.cwe)})" if rule.cwe else ""
        lines += [
            "",
            f"## {rule.slug}",
            "",
            _paragraph(f"**{_text(rule.title)}.** {_text(rule.why)}"),
        ]
        lines += ["", _paragraph(f"Fix: {_text(rule.fix)}")]
        lines += ["", f"Class {rule.bug_class}, {rule.severity} severity{cwe}."]
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    return text.replace("*", r"\*").replace("__", r"\_\_").replace(" _", r" \_")


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


if __name__ == "__main__":
    write_atomic(Path(sys.argv[1]), render(builtin_rules().values()))
