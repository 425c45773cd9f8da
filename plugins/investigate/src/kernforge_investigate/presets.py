"""The built-in presets, and finding one by its name."""

from __future__ import annotations

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.records import Severity
from kernforge_investigate import checks, probes
from kernforge_investigate.model import Check, Preset, Probe


def _setting(attribute: str, wanted: str, title: str, severity: Severity) -> Check:
    test = checks.setting_is(attribute, wanted, title)
    return Check(attribute.replace("_", "-"), "platform_security", severity, test)


BUILT_IN = (
    Preset(
        "driver-visibility",
        "Driver services, loaded modules, filters, Driver Verifier and the driver's file",
        "driver",
        [
            Probe("drivers", probes.drivers),
            Probe("modules", probes.modules),
            Probe("filters", probes.filters),
            Probe("verifier", probes.verifier),
            Probe("crash-dumps", probes.crash_dumps),
            Probe("built-file", probes.built_file, needs_target=True),
            Probe("installed-file", probes.installed_file, needs_target=True),
            Probe("signature", probes.signature, needs_target=True),
        ],
        [
            Check("driver-loaded", "driver_state", "high", checks.driver_loaded, True),
            Check("filter-attached", "driver_state", "medium", checks.filter_attached, True),
            Check("installed-file", "artifact", "medium", checks.installed_is_built, True),
            Check("signature", "signing", "high", checks.signature_valid, True),
            Check("verifier", "verifier", None, checks.verifier_covers),
            Check("crash-dumps", "crash_dumps", None, checks.crash_dumps_kept),
        ],
    ),
    Preset(
        "process-visibility",
        "Processes and services",
        "telemetry",
        [Probe("processes", probes.processes), Probe("services", probes.services)],
        [Check("process-running", "process_state", "high", checks.process_running, True)],
    ),
    Preset(
        "provider-visibility",
        "ETW providers, event channels and trace sessions",
        "telemetry",
        [
            Probe("publishers", probes.publishers),
            Probe("providers", probes.providers),
            Probe("live-providers", probes.live_providers),
            Probe("channels", probes.channels),
            Probe("trace-sessions", probes.trace_sessions),
        ],
        [
            Check("provider-registered", "provider", "high", checks.provider_registered, True),
            Check("channels-enabled", "provider", "medium", checks.channels_enabled, True),
        ],
    ),
    Preset(
        "platform-security",
        "Secure Boot, VBS, memory integrity, test signing and the TPM",
        "platform_security",
        [
            Probe("secure-boot", probes.secure_boot),
            Probe("device-guard", probes.device_guard),
            Probe("code-integrity", probes.code_integrity),
            Probe("tpm", probes.tpm),
        ],
        [
            _setting("secure_boot", "enabled", "Secure Boot", "high"),
            _setting("vbs", "enabled", "virtualization-based security", "medium"),
            _setting("hvci", "enabled", "memory integrity (HVCI)", "medium"),
            _setting("test_signing", "disabled", "test signing", "high"),
            _setting(
                "driver_signature_enforcement", "enabled", "signature enforcement", "critical"
            ),
            _setting("kernel_debugging", "disabled", "kernel debugging", "medium"),
            _setting("tpm_ready", "enabled", "the TPM", "medium"),
        ],
        aliases=("platform", "vbs-hvci", "security-posture"),
        attributes=checks.posture,
    ),
)


def presets(app: App) -> list[Preset]:
    return app.collect("kernforge_investigate_presets")


def preset_named(app: App, name: str) -> Preset:
    known = presets(app)
    for preset in known:
        if name.lower() in (preset.name, *preset.aliases):
            return preset
    listed = ", ".join(preset.name for preset in known)
    raise KernforgeError(f"there is no preset {name!r}: use {listed}")
