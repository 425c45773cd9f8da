"""The plugin's settings."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from kernforge.settings import setting

Mitigation = Literal["nx", "aslr", "high-entropy-va", "cfg", "gs", "safeseh", "w^x", "hvci"]

TOOLS = ("msbuild", "cmake", "ctest", "ninja")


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
