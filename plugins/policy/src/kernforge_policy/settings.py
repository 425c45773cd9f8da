"""The settings, at the top level of `config.json`."""

from __future__ import annotations

from attrs import frozen

from kernforge.settings import setting


@frozen
class PolicySettings:
    hooks_enabled: bool = setting(True, "Whether hook rules apply.", "personal")
    hook_presets: tuple[str, ...] = setting((), "Rule presets for every workspace.", "personal")
    hook_evidence_days: int = setting(30, "How long an uncancelled failure counts as recent.")
    auto_checkpoint_edits: bool = setting(False, "Take a checkpoint at every PreEdit event.")
