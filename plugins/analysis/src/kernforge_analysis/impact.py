"""The impact mode: what a symbol, a file or a git range affects, and what to retest."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge.output import counted
from kernforge_analysis.entries import Entries
from kernforge_analysis.model import Analysis, Cite, Row, Section
from kernforge_analysis.project import Project, Tree, reach, to_start
from kernforge_analysis.requests import AnalyzeRequest
from kernforge_analysis.trace import look_up, named_in
from kernforge_analysis.wording import spoken
from kernforge_source.index.model import WORD, called_name

_TEST = re.compile(r"(?i)(?:^|[/_.])(?:unit)?(?:tests?|spec)(?:[/_.]|$)|(?-i:[a-z]Tests?\.)")
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))? @@")
_WHOLE = range(1, 1 << 30)


class _Seeds:
    """What changed: definitions, names that others may use without a call, and files."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.functions: dict[int, str] = {}
        self.names: dict[str, set[str]] = {}  # a macro or type -> the files that define it
        self.files: dict[str, None] = {}

    def add_symbol(self, number: int) -> None:
        symbol = self._project.symbols[number]
        self.files[symbol.file] = None
        if symbol.kind == "function":
            self.functions[number] = "changed"
        else:
            self.add_name(symbol.name, symbol.file)
            self.add_name(f"P{symbol.name}", symbol.file)  # Windows' name for a pointer to it

    def add_name(self, name: str, path: str) -> None:
        self.files[path] = None
        self.names.setdefault(name, set()).add(path)

    def add_lines(self, path: str, lines: range) -> None:
        index = self._project.index
        self.files[path] = None
        for number in index.in_file(path):
            symbol = index.symbols[number]
            if symbol.line < lines.stop and lines.start <= symbol.end_line:
                self.add_symbol(number)
        macros = index.files[path].macros if path in index.files else {}
        for name, (line, _) in macros.items():
            if line in lines:
                self.add_name(name, path)

    def add_users(self) -> None:
        """Functions that use a changed macro or type, or a macro that is built from one."""
        index = self._project.index
        pending = set(self.names)
        while pending:
            built = [
                (name, file.path)
                for file in index.files.values()
                for name, (_, text) in file.macros.items()
                if name not in self.names
                and self._seen(pending.intersection(WORD.findall(text)), file.path)
            ]
            for name, path in built:
                self.names.setdefault(name, set()).add(path)
            pending = {name for name, _ in built}
        for number, symbol in enumerate(index.symbols if self.names else ()):
            words = {
                *symbol.words.split(),
                *map(called_name, symbol.calls),
                *WORD.findall(symbol.signature),
            }
            if symbol.kind == "function" and (
                used := self._seen(words & self.names.keys(), symbol.file)
            ):
                self.functions.setdefault(number, f"uses {used}")

    def _seen(self, names: set[str], path: str) -> str:
        """The first of these names that means the changed definition in `path`."""
        index = self._project.index
        if index.files[path].language in ("c", "cpp"):
            names = {name for name in names if index.visible(path).keys() & self.names[name]}
        return min(names, default="")


def impact(
    app: App, project: Project, entries: Entries, analysis: Analysis, request: AnalyzeRequest
) -> tuple[Section, ...]:
    seeds = _seeds(app, project, request)
    seeds.add_users()
    tree = reach(project.index.callers, seeds.functions)
    changed = tuple(
        Row((project.symbols[n].name, why), (project.cite(n),))
        for n, why in seeds.functions.items()
    )
    callers = tuple(
        Row((str(len(chain) - 1), spoken(chain)), chain)
        for number in tree
        if number not in seeds.functions
        for chain in [project.chain(to_start(tree, number))]
    )
    summary = (
        f"{counted(len(changed), 'function')}, from {counted(len(seeds.files), 'changed file')}."
    )
    if not seeds.files and not request.range:
        summary = "No source has uncommitted changes. Name one with --range, --file or --symbol."
    return (
        Section("Directly affected", ("Function", "Why"), changed, summary),
        Section(
            "Retest",
            ("What", "Name", "Because"),
            tuple(_retests(project, entries, analysis, seeds, tree)),
        ),
        Section("Callers affected", ("Calls away", "Chain"), callers),
    )


def _seeds(app: App, project: Project, request: AnalyzeRequest) -> _Seeds:
    seeds, index = _Seeds(project), project.index
    for name in request.symbols:
        homes = [file.path for file in index.files.values() if name in file.macros]
        for home in homes:
            seeds.add_name(name, home)
        for number in index.find(name) if homes else look_up(project, [name]):
            seeds.add_symbol(number)
    for given in request.files:
        path = app.workspace.relative(app.workspace.resolve(given.replace("\\", "/")))
        if path not in index.files and path not in index.others:
            raise KernforgeError(f"{given} is not one of the analysed files")
        seeds.add_lines(path, _WHOLE)
    if not (seeds.files or request.range):
        for number in named_in(project, request.goal):
            seeds.add_symbol(number)
    if request.range or not seeds.files:
        for path, lines in _changed_lines(app, request.range):
            seeds.add_lines(path, lines)
    return seeds


def _changed_lines(app: App, revisions: str) -> Iterator[tuple[str, range]]:
    """With no revisions, the uncommitted changes."""
    root = app.workspace.root
    if not git.is_repository(root):
        raise KernforgeError("this is not a git repository: give impact a --symbol or a --file")
    if revisions.startswith("-"):
        raise KernforgeError(f"--range takes revisions such as main..HEAD, not {revisions!r}")
    if not (revisions or git.commit_of(root, "HEAD")):  # before the first commit, all is new
        return ((path, _WHOLE) for path in git.uncommitted_files(root))
    changes = dict(_diff(app, revisions or "HEAD"))
    if ".." in revisions:
        # Line numbers are those of the range's end. Where a file has moved on, all of it counts.
        end = revisions.rpartition("..")[2] or "HEAD"
        changes |= {path: [_WHOLE] for path, _ in _diff(app, end) if path in changes}
    else:
        untracked = git.git(root, "ls-files", "-zo", "--exclude-standard").split("\0")
        changes |= {path: [_WHOLE] for path in untracked if path and not path.startswith(".")}
    return ((path, lines) for path, ranges in changes.items() for lines in ranges)


def _diff(app: App, revisions: str) -> Iterator[tuple[str, list[range]]]:
    options = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--relative", "-U0")
    text = git.git(app.workspace.root, "diff", *options, "--no-prefix", revisions, "--")
    for part in f"\n{text}".split("\ndiff --git ")[1:]:
        header, *lines = part.split("\n")
        path = header[: len(header) // 2]  # the same path twice
        if path.startswith('"'):
            path = (
                codecs.decode(path[1:-1], "unicode_escape")
                .encode("latin-1")
                .decode("utf-8", "replace")
            )
        hunks = [(int(hunk[1]), int(hunk[2] or 1)) for hunk in map(_HUNK.match, lines) if hunk]
        # A deletion has no lines of its own: it belongs to the line before it.
        yield path, [range(start, start + max(count, 1)) for start, count in hunks] or [_WHOLE]


def _retests(
    project: Project, entries: Entries, analysis: Analysis, seeds: _Seeds, tree: Tree
) -> Iterator[Row]:
    def row(what: str, name: str, number: int) -> Row:
        chain = project.chain(to_start(tree, number))
        return Row(
            (what, name, spoken(chain) if len(chain) > 1 else seeds.functions[number]), chain
        )

    for ioctl in analysis.ioctls:
        handler = project.index.function_at(ioctl.handler_file, ioctl.handler_line)
        if ioctl.name in seeds.names:
            yield Row(("IOCTL", ioctl.name, "its code changed"), (Cite(ioctl.file, ioctl.line),))
        elif handler is not None and _runs_change(
            project, ioctl.file, ioctl.line, handler, seeds, tree
        ):
            yield row("IOCTL", ioctl.name, handler)
    for number in tree:
        symbol = project.symbols[number]
        if _TEST.search(symbol.file) and not project.index.callers[number]:
            yield row("test", symbol.name, number)
        elif (roles := entries.roles(number)) and roles != "ioctl-handler":
            yield row(roles, symbol.name, number)
    files = {*seeds.files, *(project.symbols[number].file for number in seeds.functions)}
    for build in analysis.builds:
        if hit := _rebuilt_for(project, [build.file, *build.sources], files):
            yield Row(("build", build.name, f"it uses {hit}"), (Cite(build.file),))


def _runs_change(
    project: Project, path: str, line: int, handler: int, seeds: _Seeds, tree: Tree
) -> bool:
    """A code that its dispatcher handles is affected only by the calls under its label."""
    if handler in seeds.functions or handler != project.index.function_at(path, line):
        return handler in tree
    own = (each for each in project.facts[path].selections if each.line == line)
    return any(
        project.resolve(call.name, path, handler) in tree for each in own for call in each.calls
    )


def _rebuilt_for(project: Project, sources: Sequence[str], changed: set[str]) -> str:
    index = project.index
    read = (f for path in sources for f in (index.visible(path) if path in index.files else [path]))
    return next((path for path in read if path in changed), "")
