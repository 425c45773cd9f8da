"""One scan as a user asks for it: analyse, carry statuses over, choose what to show, store."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.records import Finding
from kernforge_scan import analysis
from kernforge_scan.analysis import Analysis
from kernforge_scan.workflow import baseline, past, runs
from kernforge_scan.workflow.anchors import anchors_of
from kernforge_scan.workflow.ledger import SUPPRESSED, Ledger
from kernforge_scan.workflow.model import (
    FIXED,
    PENDING,
    STALE,
    Notice,
    ScanRequest,
    ScanResult,
    ScanSettings,
)
from kernforge_scan.workflow.selection import Selector, count_failing, is_noteworthy, next_command
from kernforge_scan.workflow.sources import Sources
from kernforge_scan.workflow.suppressions import Suppressions
from kernforge_source import tree


def scan(app: App, request: ScanRequest, *, on_behalf: bool = False) -> ScanResult:
    """Everything that can be refused is checked first. The store changes once, at the end.

    A scan `on_behalf` of another feature heeds no baseline, and is not listed as a run.
    """
    root, settings = app.workspace.root, app.settings.get(ScanSettings)
    slugs = analysis.rules(app)
    selector = Selector(app, request, slugs)
    accepted = () if on_behalf else _baseline(app, request)
    commit = past.require_commit(root, request.changed_since) if request.changed_since else ""
    paths, unusable = _paths(app, request.files)
    include_dirs = _include_dirs(app, request.include_dirs)
    found = analysis.analyze(
        app,
        paths,
        defines=request.defines,
        include_dirs=include_dirs,
        jobs=request.jobs,
        use_cache=not request.no_cache,
    )
    skipped = (*unusable, *(Notice(*problem) for problem in found.skipped))
    if skipped and not found.stats.lines:
        raise _nothing_to_scan(skipped)

    sources = Sources(root)
    new = baseline.new_ids(found.findings, accepted, sources)
    if commit and (asked := Selector(app, request, slugs).select(found.findings)):
        old = past.findings_at(app, commit, request, asked)
        new &= baseline.new_ids(found.findings, old, sources)

    ledger = Ledger(app)
    suppressions = Suppressions(sources, (each.file for each in found.findings), slugs)
    current = {f.id: ledger.carry_status(f, suppressions.reason(f)) for f in found.findings}
    selected = selector.select(current.values())
    shown = [each for each in selected if each.id in new]
    selector.hidden["known"] = len(selected) - len(shown)

    # Other plugins act on stored findings, so doubts and mere surface are kept only on request.
    wanted = {each.id for each in selected} | ledger.findings.keys()
    for finding in current.values():
        if is_noteworthy(finding) or finding.id in wanted:
            notes = evolve(
                ledger.notes(finding.id),
                anchors=anchors_of(finding, found.program, sources),
                defines=request.defines,
                include_dirs=tuple(map(app.workspace.relative, include_dirs)),
            )
            ledger.keep(finding, notes)
    fixed = _close_missing(root, ledger, found, paths, current)

    threshold = request.fail_on or settings.fail_on
    result = ScanResult(
        selector.limit(shown),
        found.stats,
        skipped,
        tuple(suppressions.warnings),
        dict(sorted((+selector.hidden).items())),
        fixed,
        threshold,
        count_failing(shown, threshold),
        next_command(app, shown[0]) if shown else _after_clean(app),
    )
    scope = tuple(map(app.workspace.relative, paths))
    ledger.commit([] if on_behalf else [runs.save(app, result, scope)])
    runs.prune(app)
    return result


def write_baseline(app: App, request: ScanRequest, file: Path) -> ScanResult:
    """Accept every finding that `request` shows, so that only later ones are reported."""
    if request.baseline or request.changed_since or request.limit:
        raise KernforgeError(
            "a baseline holds every finding: leave out --baseline, --changed-since and --limit"
        )
    result = scan(app, evolve(request, fail_on="never", show_dismissed=True), on_behalf=True)
    # A verdict lives in this store alone, and CI has another. A comment travels with the code.
    accepted = tuple(f for f in result.findings if not f.status_reason.startswith(SUPPRESSED))
    sources = Sources(app.workspace.root)
    baseline.write(file, (baseline.known(each, sources) for each in accepted))
    following = f'kernforge scan --baseline "{app.workspace.relative(file)}" --fail-on medium'
    return evolve(result, findings=accepted, next=following)


def findings_in(app: App, paths: Sequence[Path]) -> Sequence[Finding]:
    """For other plugins, to which a project with no C or C++ is no error."""
    existing = [path for path in map(app.workspace.resolve, paths) if path.exists()]
    try:
        return scan(app, ScanRequest(files=tuple(map(str, paths))), on_behalf=True).findings
    except KernforgeError:
        if tree.walk(existing if paths else [app.workspace.root], [])[0]:
            raise
        return ()


def _baseline(app: App, request: ScanRequest) -> Sequence[baseline.Known]:
    if request.baseline:
        return baseline.read(app.workspace.resolve(request.baseline))
    configured = app.settings.get(ScanSettings).baseline
    return baseline.read(app.workspace.root / configured) if configured else ()


def _paths(app: App, names: Sequence[str]) -> tuple[list[Path], list[Notice]]:
    """The paths that can be scanned, and why the others cannot."""
    paths, unusable = [], []
    for name in dict.fromkeys(names):
        path = app.workspace.resolve(name)
        if not path.exists():  # a script written on Windows, run elsewhere
            path = app.workspace.resolve(name.replace("\\", "/"))
        if path.is_dir() or (path.exists() and path.name.lower().endswith(tree.SOURCE_SUFFIXES)):
            paths.append(path)
        else:
            why = "it is not a C or C++ file" if path.exists() else "there is no such path"
            unusable.append(Notice(app.workspace.relative(path), 0, "", why))
    if unusable and not paths:
        raise _nothing_to_scan(unusable)
    return paths, unusable


def _nothing_to_scan(skipped: Sequence[Notice]) -> KernforgeError:
    listed = "; ".join(f"{each.file}: {each.reason}" for each in skipped[:10])
    return KernforgeError(f"no source to scan: {listed}")


def _include_dirs(app: App, names: Sequence[str]) -> list[Path]:
    folders = [app.workspace.resolve(name) for name in names]
    for folder in folders:
        if not folder.is_dir():
            raise KernforgeError(f"the include folder {folder} does not exist")
    return folders


def _close_missing(
    root: Path, ledger: Ledger, found: Analysis, paths: Sequence[Path], current: Collection[str]
) -> tuple[str, ...]:
    """Mark as fixed what is gone from the scanned scope, unless its code was not understood."""
    scanned = set(found.files)
    unclear = {(each.file, each.function) for each in found.skipped}
    fixed = []
    for old in [f for f in ledger.findings.values() if f.id not in current and f.status != FIXED]:
        file = root / old.file
        if old.file not in scanned and (
            file.exists() or not any(file.is_relative_to(path) for path in paths or [root])
        ):
            continue
        places = {(old.file, old.function), *((step.file, step.function) for step in old.trace)}
        unread = (old.file, "") in unclear and not found.program.named(old.function)
        if not unread and unclear.isdisjoint(places):
            ledger.keep(evolve(old, status=FIXED, status_reason="a scan no longer finds it"))
            fixed.append(old.id)
        elif old.status == PENDING:
            ledger.keep(evolve(old, status=STALE, status_reason="the last scan skipped its code"))
    return tuple(sorted(fixed))


def _after_clean(app: App) -> str:
    loaded = "verify" in app.plugins.commands
    return "kernforge verify" if loaded else "kernforge source-scan status"
