"""The operations that MCP clients, the agent and other plugins call, and the verification steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import StepResult, Tool, Verifier, deferred
from kernforge_fuzz import requests

if TYPE_CHECKING:
    from kernforge_fuzz.replays import Reproduction


def _require_trust(app: App) -> None:
    if not app.trusted:
        raise KernforgeError("this would execute the workspace's code: run `kernforge trust` first")


def _later(module: str, function: str) -> Callable[[App, Any], object]:
    def call(app: App, request: Any) -> object:
        # At the command line the user asks for execution. Here a model may be the one asking.
        if getattr(request, "execute", False):
            _require_trust(app)
        return deferred(f"kernforge_fuzz.{module}", function)(app, request)

    return call


_fuzz = _later("runs", "fuzz_function")


def _preview(app: App, request: requests.PreviewRequest) -> object:
    return _fuzz(app, requests.FuzzRequest(request.query, request.file))


def _build(app: App, request: requests.BuildRequest) -> object:
    return _fuzz(
        app,
        requests.FuzzRequest(
            request.query, request.file, execute=True, seconds=request.timeout_sec
        ),
    )


def _reproduce(app: App, request: requests.ReproRequest) -> Reproduction:
    from kernforge_fuzz.replays import reproduce

    _require_trust(app)
    return reproduce(app, request.id)


def _runs_nothing(request: requests.FuzzRequest | requests.CampaignRequest) -> bool:
    return not request.execute


_WHAT = "Predict the inputs that break a C or C++ function"
TOOLS = (
    Tool(
        "fuzz_func",
        f"{_WHAT}; with execute, prove them by running it.",
        requests.FuzzRequest,
        _fuzz,
        read_only_if=_runs_nothing,
    ),
    Tool(
        "fuzz_workflow",
        f"{_WHAT}, starting from a scan finding's candidate_id.",
        requests.FuzzRequest,
        _fuzz,
        read_only_if=_runs_nothing,
    ),
    Tool(
        "fuzz",
        f"{_WHAT}, from its name or its file. Runs nothing.",
        requests.PreviewRequest,
        _preview,
        True,
    ),
    Tool(
        "fuzz_func_preview",
        f"{_WHAT}, and write its harness and seeds.",
        requests.PreviewRequest,
        _preview,
        True,
    ),
    Tool(
        "fuzz_func_build",
        "Compile a function against the kernel shim, and fuzz it.",
        requests.BuildRequest,
        _build,
    ),
    Tool(
        "fuzz_func_repro",
        "Send a run's crashing inputs to today's source, and say which still crash it.",
        requests.ReproRequest,
        _reproduce,
    ),
    Tool(
        "fuzz_func_status",
        "Recent fuzz runs, or one in full.",
        requests.StatusRequest,
        _later("overview", "status"),
        True,
    ),
    Tool(
        "fuzz_artifacts",
        "List or read the files of a fuzz run.",
        requests.ArtifactRequest,
        _later("overview", "artifact"),
        True,
    ),
    Tool(
        "fuzz_targets",
        "The entry points most worth fuzzing.",
        requests.TargetsRequest,
        _later("campaign.operations", "rank_targets"),
        True,
    ),
    Tool(
        "fuzz_campaign_status",
        "Campaigns, with their findings and coverage gaps.",
        requests.StatusRequest,
        _later("campaign.operations", "status"),
        True,
    ),
    Tool(
        "fuzz_campaign_run",
        "Plan the ranked targets; with execute, fuzz them.",
        requests.CampaignRequest,
        _later("campaign.operations", "run"),
        read_only_if=_runs_nothing,
    ),
)


def reproducers(app: App, changed: Sequence[str], full: bool) -> Iterator[Verifier]:
    """A step for each run with a confirmed crash, while its code or a header is being changed."""
    if not app.trusted or not (app.workspace.state / "fuzz").is_dir():
        return
    from kernforge_fuzz import store
    from kernforge_fuzz.findings import finding_status

    seen: set[tuple[str, tuple[str, ...]]] = set()
    for run in store.load_runs(app):
        crashes = [
            crash
            for crash in run.confirmed_crashes
            if finding_status(app, crash.finding_id) != "source-false-positive"
        ]
        bugs = {(crash.finding_id, run.defines) for crash in crashes}
        files = (
            {run.target_file, *(each.file for each in run.native.coverage)} if run.native else set()
        )
        touched = any(path in files or path.lower().endswith((".h", ".hpp")) for path in changed)
        if bugs - seen and (full or touched):
            seen |= bugs
            yield Verifier(
                f"fuzz repro {run.target_symbol_name} ({run.id})",
                run=partial(_replay, app, run.id),
                category="driver",
                tags=("fuzz",),
            )


def _replay(app: App, id: str) -> StepResult:
    from kernforge_fuzz.replays import reproduce

    try:
        result = reproduce(app, id)
    except KernforgeError as error:
        return StepResult("unavailable", str(error))
    details = (
        f"{each.crash.bug_class}: {each.detail}"
        for each in result.replays
        if each.status == result.status
    )
    return StepResult(result.status, "\n".join(details))
