"""The manual says what the product does: its commands parse and run, and its links lead somewhere.

In a block that is run, a command must exit 0 unless its comment says "exits N". The comments
"allowed" and "asks" are the verdict that it must print. A block that follows words such as
"save this as `a/b.c`:" is written to that file.
"""

import functools
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import click
import pytest
from markdown_it import MarkdownIt

from kernforge import cli
from kernforge.testing import require_program
from kernforge.testing.git import Repository

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
COMMAND = re.compile(r"(?:^|^\$ |\| |uv run |[Nn]ext: +)(kernforge(?: .*)?)$")
SAVED_AS = re.compile(r"(?:[Ss]ave (?:this|it) as|this\s+is)\s+`([^`]+)`:$")
VERDICTS = {"allowed": "allow", "asks": "ask"}

# The pages whose commands are run, top to bottom, and what they assume was done before.
PACK = "kernforge corpus build examples/sensorhub"
FIX = "git apply examples/sensorhub/fix.patch"
RUN = {
    "analysis.md": (),
    "corpus.md": (PACK,),
    "corpus-answers.md": (PACK,),
    "corpus-release.md": (PACK,),
    "decisions.md": (),
    "driver-poc.md": (),
    "evidence.md": (),
    "guard-commands.md": (),
    "guard-continuity.md": (FIX,),
    "investigate.md": (),
    "mcp.md": (),
    "policy.md": (),
    "review.md": (FIX,),
    "root-cause.md": (),
    "scan.md": (),
    "scan-ci.md": (),
    "selections.md": (FIX,),
    "simulate.md": (),
    "verify.md": (FIX,),
}
# Lines that stand for the reader's own files or hold a placeholder.
ILLUSTRATION = re.compile(
    r"\[[A-Z]|-ID\.json|--to CopyRequest|scan sys|--file analyze\.txt|driver/guard\.cpp"
)

each_page = pytest.mark.parametrize("file", PAGES, ids=lambda file: str(file.relative_to(ROOT)))


@functools.cache
def tokens(file):
    return MarkdownIt().enable("table").parse(file.read_text("utf-8"))


def inline(file):
    return [child for token in tokens(file) for child in token.children or ()]


def blocks(file):
    """Each fenced block's language and text, and the paragraph before it."""
    before = ""
    for token in tokens(file):
        if token.type == "inline":
            before = token.content
        elif token.type == "fence":
            yield token.info, token.content, before
            before = ""


def lines(text):
    """Each line of a block, joined to its continuations, with its here-document."""
    rest = iter(text.replace("\\\n", " ").splitlines())
    for line in rest:
        line, _, mark = line.partition(" <<")
        yield line, "\n".join(iter(rest.__next__, mark.strip("'"))) if mark else ""


def arguments(line):
    """The words after `kernforge`, up to a pipe or a redirection."""
    return shlex.split(re.sub(r' [|>] (?=[^"]*("[^"]*"[^"]*)*$).*', "", line), comments=True)[1:]


def anchors(file):
    """The names that GitHub gives a page's headings."""
    parsed, seen = tokens(file), Counter()
    for opening, heading in pairwise(parsed):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children).lower()
            name = re.sub(r"[^\w -]", "", text).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


@pytest.fixture
def complaint(project, monkeypatch):
    """Parses a command line as a run would, calls no command, and gives the usage error."""
    invoke = click.Command.invoke
    monkeypatch.setattr(
        click.Command, "invoke", lambda self, ctx: invoke(self, ctx) if self is cli.cli else None
    )
    monkeypatch.chdir(project.root)

    def parse(line):
        outcome = project.run(*arguments(re.sub(r" \[[^]]*\]", "", line)))
        return outcome.err.strip().rpartition("\n")[2] if outcome.status else ""

    return parse


def test_a_wrong_command_is_noticed(complaint):
    assert complaint("kernforge corpus search pool --pack here  # fine") == ""
    assert "No such command" in complaint("kernforge corpus seek pool")
    assert "No such option" in complaint("kernforge verify --fast")
    assert "extra argument" in complaint("kernforge doctor now")
    assert "Missing argument" in complaint("kernforge config set jobs")


@each_page
def test_commands_parse(file, project, complaint, monkeypatch):
    if file.name == "plugin-tutorial.md":
        monkeypatch.syspath_prepend(ROOT / "examples/plugin/src")
        project.register("stalls", __import__("kernforge_stalls.plugin").plugin)
    found = [COMMAND.search(line) for _, text, _ in blocks(file) for line, _ in lines(text)]
    whole = {match[1] for match in found if match and not match[1].endswith(" COMMAND")}
    assert {line: said for line in whole if (said := complaint(line))} == {}

    spans = {each.content for each in inline(file) if each.type == "code_inline"}
    named = {span for span in spans if re.fullmatch(r"kernforge [\w ./=:-]*\w", span)}
    said = {span: complaint(span) for span in named - {"kernforge x args"}}
    assert {span: text for span, text in said.items() if "No such" in text} == {}


@each_page
def test_links_resolve(file):
    def resolves(link):
        name, _, anchor = unquote(link).partition("#")
        target = file.parent / name if name else file
        return target.exists() and (not anchor or anchor in anchors(target))

    links = {each.attrs.get("href") or each.attrs.get("src") for each in inline(file)} - {None}
    assert [link for link in links if "://" not in link and not resolves(link)] == []


def test_the_tutorial_shows_the_example_plugin():
    sources = [path.read_text("utf-8") for path in ROOT.glob("examples/plugin/**/*.py")]
    tutorial = blocks(ROOT / "docs/plugin-tutorial.md")
    shown = [text for language, text, _ in tutorial if language == "python"]
    assert shown
    assert [text for text in shown if not any(text in source for source in sources)] == []


@pytest.fixture
def typed(project, monkeypatch):
    """Runs a line of the manual in a pushed clone that holds the examples."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.root.with_name("user")))
    repo = Repository(project.root, monkeypatch)
    for name in ("sensorhub", "ontologies"):
        shutil.copytree(ROOT / "examples" / name, project.root / "examples" / name)
    repo.commit()
    repo("push", "-q", "origin", "main")

    def run(line, stdin=""):
        program, *words = shlex.split(line, comments=True)
        if program == "cd":
            project.root = (project.root / words[0]).resolve()
        elif program == "cp":
            shutil.copytree(project.root / words[-2], project.root / words[-1])
        elif program == "git":
            subprocess.run([require_program("git"), *words], cwd=project.root, check=True)
        else:
            assert program == "kernforge"
            monkeypatch.chdir(project.root)
            check(project.run(*words, stdin=stdin), line)

    return run


def check(outcome, line):
    comment = line.partition("  # ")[2]
    status = re.search(r"exits (\d)", comment)
    print(f"$ {line}\n{outcome.out}{outcome.err}")
    assert outcome.status == (int(status[1]) if status else 0), line
    if comment in VERDICTS:
        assert re.search(rf"\b{VERDICTS[comment]}\b", outcome.out.partition("\n")[0].lower()), line


@pytest.mark.parametrize("name", RUN)
def test_a_page_runs(name, typed):
    found = [pair for _, text, _ in blocks(ROOT / "docs" / name) for pair in lines(text)]
    commands = [(line.removeprefix("$ "), stdin) for line, stdin in found]
    commands = [each for each in commands if each[0].startswith("kernforge ")]
    assert commands
    for line, stdin in [*((line, "") for line in RUN[name]), *commands]:
        if not ILLUSTRATION.search(line):
            typed(line, stdin)


@pytest.mark.skipif(sys.platform != "linux", reason="a native run needs Linux")
def test_the_workflows_run(project, typed):
    require_program("clang")
    for language, text, before in blocks(ROOT / "docs/workflows.md"):
        if language == "sh":
            for line, stdin in lines(text):
                typed(line, stdin)
        else:
            project.write(SAVED_AS.search(before)[1], text)
