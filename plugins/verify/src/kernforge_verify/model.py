"""The plugin's settings, requests and results."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from kernforge.settings import setting

Mode = Literal["adaptive", "full"]
Status = Literal["pending", "passed", "failed", "unavailable", "skipped"]
Outcome = Literal["planned", "passed", "failed", "incomplete", "empty"]
Mitigation = Literal["nx", "aslr", "high-entropy-va", "cfg", "gs", "safeseh", "w^x", "hvci"]

TOOLS = ("msbuild", "cmake", "ctest", "ninja")

# Tags of a `Verifier` that mean something to the runner.
BUILD = "build"
NEEDS_BUILD = "needs-build"
SIGNAL = "signal:"
ARTIFACT = "artifact:"


@frozen
class ToolSettings:
    """At the top level of `config.json`."""

    auto_verify: bool = setting(True, "Whether an edit by an agent or a tool starts verification.")
    msbuild_path: str = setting("", "MSBuild, if it is not on PATH or in Visual Studio's folders.")
    cmake_path: str = setting("", "CMake, if it is not on PATH.")
    ctest_path: str = setting("", "CTest, if it is not on PATH.")
    ninja_path: str = setting("", "Ninja, if it is not on PATH.")


@frozen
class VerifySettings:
    timeout_seconds: int = setting(1800, "How long one command may run.")
    shell: tuple[str, ...] = setting((), "What runs a rule's command; by default sh or PowerShell.")
    skip: tuple[str, ...] = setting((), "Patterns for the labels of steps to leave out.")
    mitigations: tuple[Mitigation, ...] = setting(
        ("nx", "aslr", "high-entropy-va", "cfg", "gs", "safeseh", "w^x", "hvci"),
        "What every binary must have.",
    )
    must_be_signed: tuple[str, ...] = setting(("*.sys",), "Binaries that need a signature.")
    signers: tuple[str, ...] = setting((), "Thumbprints of the certificates that may sign.")


@frozen
class PlanRequest:
    """With no `paths`: the uncommitted and unpushed files, or those changed since `base`."""

    paths: tuple[str, ...] = ()
    mode: Mode = "adaptive"
    base: str = ""
    skip: tuple[str, ...] = ()


@frozen
class VerifyRequest(PlanRequest):
    """An `auto` trigger does nothing while the setting `auto_verify` is off."""

    execute: bool = True
    trigger: Literal["manual", "auto"] = "manual"
    fail_fast: bool = False
    timeout_seconds: int = 0


@frozen
class HistoryRequest:
    limit: int = 10
    tags: tuple[str, ...] = ()


@frozen
class Step:
    """`origin` is the plugin or file that asked for it, and `why` says what moved it up."""

    label: str
    origin: str
    command: str = ""
    category: str = ""
    tags: tuple[str, ...] = ()
    priority: int = 0
    why: tuple[str, ...] = ()
    status: Status = "pending"
    detail: str = ""
    output: str = ""
    seconds: float = 0

    def tagged(self, prefix: str) -> str:
        return next((tag.removeprefix(prefix) for tag in self.tags if tag.startswith(prefix)), "")


@frozen
class Run:
    """`review` holds what no program can check: reminders, which never count as passed."""

    id: str
    created_at: str
    status: Outcome
    mode: Mode
    changed: tuple[str, ...]
    categories: tuple[str, ...]
    steps: tuple[Step, ...]
    review: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    next: str = ""
