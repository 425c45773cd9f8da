"""`answer prompt` and `answer check`: the two ends of a model's work. Neither calls a model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.files import read_text
from kernforge.output import counted, listed
from kernforge_corpus import atlas
from kernforge_corpus.answers import cited, lint
from kernforge_corpus.answers.cited import Evidence
from kernforge_corpus.answers.prompt import write_prompt
from kernforge_corpus.names import SYMBOL
from kernforge_corpus.pack import Pack
from kernforge_corpus.records import SAVED, Result
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

MAX_ANSWER_BYTES = 1 << 20
MAX_MENTIONS = 1000


@frozen(kw_only=True)
class Prompt(Result):
    prompt: str


@frozen(kw_only=True)
class Checked(Result):
    answer_path: str
    validation: lint.Validation


def prompt(
    app: App, pack: Pack, source: str, question: str, pages: Sequence[str], max_chars: int
) -> Prompt:
    evidence = find_evidence(app, pack, source)
    context = {page: atlas.read_page(pack, page) for page in pages}
    text = write_prompt(pack, evidence, question, context, max_chars)
    return Prompt(pack_root=str(pack.root), prompt=text, warnings=foreign(pack, evidence))


def check(app: App, pack: Pack, answer: Path, source: str = "") -> Checked:
    """With no evidence pack named, the answer is checked against the whole pack."""
    text = read_text(answer, MAX_ANSWER_BYTES)
    evidence = find_evidence(app, pack, source) if source else mentioned(pack, text)
    return Checked(
        pack_root=str(pack.root),
        answer_path=str(answer),
        validation=lint.validate(text, evidence),
        warnings=foreign(pack, evidence),
    )


def find_evidence(app: App, pack: Pack, source: str) -> Evidence:
    """From a file, or by the name of a saved evidence pack or of a canonical topic."""
    places = [app.workspace.resolve(source)]
    if re.fullmatch(r"[\w-]+", source):
        places.append(pack.file(f"{SAVED}/{source}.json"))
        bundles = pack.file("canonical-answers").glob(f"P?/{source}/evidence-pack.json")
        places += map(pack.file, bundles)
    for place in places:
        if place.is_file():
            return cited.read(place)
    raise KernforgeError(
        f"{source} is not a file, a saved evidence pack or a built canonical topic: "
        "make one with `kernforge corpus lifecycle` or `kernforge corpus evidence`"
    )


def mentioned(pack: Pack, text: str) -> Evidence:
    """The functions of the pack that a text gives by name or address."""
    symbols = dict.fromkeys(SYMBOL.findall(text))
    eas = [ea for symbol in symbols for ea in pack.named(symbol) if pack.names[ea] == symbol]
    eas += lint.addresses_in(text)
    functions = pack.functions(eas)
    if len(functions) > MAX_MENTIONS:
        raise KernforgeError(f"an answer may name at most {MAX_MENTIONS:,} functions")
    edges = pack.edges_among(function.ea for function in functions)
    return cited.of({"functions": functions, "edges": edges})


def foreign(pack: Pack, evidence: Evidence) -> tuple[str, ...]:
    """A warning, if the evidence cites what this pack does not hold."""
    absent = [each.name for each in evidence.functions if pack.names.get(each.ea) != each.name]
    warning = f"the evidence is from another build: this pack has no such {listed(absent)}"
    return (warning,) if absent else ()


def checked_sheet(result: Checked) -> Sheet:
    found = result.validation
    summary = (
        f"{counted(found.checked_major_function_bullets, 'claim')} checked, "
        f"{counted(found.cited_function_count, 'function')} cited, "
        f"{counted(found.warning_count, 'warning')}"
    )
    rows = [(each.line or "", each.code, each.message) for each in found.warnings]
    sheet = Sheet(result.answer_path, summary).table("", ("Line", "Code", "Warning"), rows)
    doubtful = next((each.ea for each in found.warnings if each.ea), "")
    return sheet.close(result.warnings, doubtful and command(result.pack_root, "show", doubtful))
