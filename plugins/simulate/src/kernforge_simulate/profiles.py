"""The built-in lenses. Each asks where a defence is weak; none says how to attack it."""

from __future__ import annotations

from kernforge_simulate import selectors as select
from kernforge_simulate.model import Profile, Rule

_TAMPER = (
    Rule(
        "unverified-binary",
        "critical",
        "A signature check fails, so a replaced binary could not be told from yours.",
        "Sign the binary and its catalog, then run `kernforge verify`.",
        select.failing("signing"),
    ),
    Rule(
        "confirmed-bug",
        "critical",
        "A bug has been reproduced and is not fixed.",
        "Fix the confirmed bug, and keep its input as a regression test.",
        select.confirmed_bugs,
    ),
    Rule(
        "serious-finding",
        "high",
        "The scanner reports serious bugs that nobody has fixed or ruled out.",
        "Fix each serious finding, or settle it with `kernforge fuzz-func`.",
        select.serious_findings,
    ),
    Rule(
        "weak-mitigations",
        "high",
        "A binary lacks exploit mitigations, or has code that can be written to.",
        "Link with /DYNAMICBASE, /NXCOMPAT and /GUARD:CF, and keep code sections read-only.",
        select.failing("mitigations"),
    ),
    Rule(
        "registration-drift",
        "high",
        "What is packaged, registered or installed does not match what was built.",
        "Bring the INF or manifest in line with the build, reinstall, and take a snapshot.",
        select.failing("package", "inf", "provider", "xml", "artifact"),
    ),
    Rule(
        "weak-platform",
        "high",
        "The machine does not enforce the protections that kernel code relies on.",
        "Repeat release tests with Secure Boot and memory integrity on and test signing off.",
        select.failing("platform_security"),
    ),
    Rule(
        "open-ioctl",
        "high",
        "Some IOCTLs take raw user pointers (METHOD_NEITHER) from any handle (FILE_ANY_ACCESS).",
        "Use METHOD_BUFFERED, require read or write access, and restrict the device's ACL.",
        select.open_ioctls,
    ),
    Rule(
        "repeated-failure",
        "medium",
        "The same check has failed more than once with no pass since.",
        "Find the cause of the recurring failure, and guard it with a rule in hooks.json.",
        select.repeated_failures,
    ),
)
_STEALTH = (
    Rule(
        "target-not-visible",
        "high",
        "The target was not active on the machine, so nothing that it watches was being seen.",
        "Start or register the target, take another snapshot, and alert when it is absent.",
        select.unseen_target,
    ),
    Rule(
        "telemetry-gap",
        "high",
        "A telemetry check fails, so events may be lost or misread without notice.",
        "Make the manifest and the code agree, and confirm that a consumer receives each event.",
        select.failing_in("telemetry"),
    ),
    Rule(
        "scanner-gap",
        "high",
        "A memory-scan check fails, so the scanner's coverage is unproven.",
        "Rerun the known-good and known-bad samples, and fix misses before tuning further.",
        select.failing_in("memory-scan"),
    ),
    Rule(
        "verifier-off",
        "medium",
        "Driver Verifier is not watching, so pool and IRQL misuse can pass unnoticed.",
        "On a test machine, run `verifier /standard /driver NAME.sys` and restart.",
        select.observed("verifier"),
    ),
    Rule(
        "blind-check",
        "medium",
        "Some checks could not run, so their silence proves nothing.",
        "Run the unavailable checks on Windows, as an administrator, with their tools.",
        select.blind_checks,
    ),
    Rule(
        "never-seen-live",
        "medium",
        "All that is known comes from source and builds; no snapshot shows it running.",
        "Run `kernforge investigate snapshot` on a test machine.",
        select.never_seen_live,
    ),
)
_FORENSICS = (
    Rule(
        "no-symbols",
        "high",
        "Symbols do not match the binary, so a crash dump from it could not be read.",
        "Build the binary and its PDB together, and archive the PDB with the release.",
        select.failing("symbols"),
    ),
    Rule(
        "no-kernel-dump",
        "high",
        "The machine keeps no kernel memory after a crash.",
        "Choose a kernel or automatic memory dump in Windows' startup and recovery settings.",
        select.observed("crash_dumps"),
    ),
    Rule(
        "no-event-trail",
        "high",
        "An event provider is broken or missing, so an incident would leave no trail.",
        "Repair the provider, enable its channel, and check how long its log is kept.",
        select.failing("provider", "xml"),
    ),
    Rule(
        "failure-without-snapshot",
        "medium",
        "No snapshot records the machine's state since these failures.",
        "Run `kernforge investigate snapshot` while the failure can be reproduced.",
        select.failures_without_snapshot,
    ),
    Rule(
        "failure-without-artifact",
        "medium",
        "These failures name no file, log or input to examine later.",
        "Keep the log or input, and record it with `kernforge evidence add --artifact`.",
        select.failures_without_artifacts,
    ),
    Rule(
        "thin-override",
        "medium",
        "A policy was overridden with a reason too short to audit.",
        "Add the override again, saying what was checked and by whom.",
        select.thin_overrides,
    ),
    Rule(
        "unexplained-dismissal",
        "low",
        "Findings were dismissed with no reason on record.",
        "Give each dismissal a reason with `kernforge source-scan revalidate ID --reason`.",
        select.unexplained_dismissals,
    ),
)

BUILT_IN = (
    Profile("tamper-surface", "tamper", "Where is integrity or registration weak?", _TAMPER),
    Profile("stealth-surface", "stealth", "What could happen without being seen?", _STEALTH),
    Profile(
        "forensic-blind-spot", "forensics", "What could not be pieced together later?", _FORENSICS
    ),
)
