"""What the readings mean. A check sees only the snapshot, so it also judges an imported one."""

from __future__ import annotations

import contextlib
import fnmatch
import hashlib
import uuid
from collections.abc import Callable
from pathlib import PureWindowsPath

from kernforge_investigate.model import Items, Snapshot, Unavailable
from kernforge_investigate.probes import named

Answer = tuple[bool, str] | None

_ETW_NAMESPACE = bytes.fromhex("482c2db2c39047c887f81a15bfc130fb")
# Each attribute of the platform, with the probes and fields that can tell it.
_POSTURE = {
    "secure_boot": [("secure-boot", "secure_boot")],
    "vbs": [("device-guard", "vbs")],
    "hvci": [("device-guard", "hvci"), ("code-integrity", "hvci")],
    "test_signing": [("code-integrity", "test_signing")],
    "driver_signature_enforcement": [("code-integrity", "enabled")],
    "kernel_debugging": [("code-integrity", "debug_mode")],
    "tpm_ready": [("tpm", "ready")],
}


def _seen(snapshot: Snapshot, probe: str) -> Items:
    """For a probe that can only add to what another has shown."""
    with contextlib.suppress(Unavailable):
        return snapshot.items(probe)
    return {}


def driver_loaded(snapshot: Snapshot) -> Answer:
    if module := named(_seen(snapshot, "modules"), snapshot.target):
        return True, f"{module} is loaded"
    drivers = snapshot.items("drivers")
    if (name := named(drivers, snapshot.target)) is None:
        return False, f"no driver service is named {snapshot.target}"
    state = drivers[name]["state"]
    return state == "running", f"the driver service {name} is {state}"


def filter_attached(snapshot: Snapshot) -> Answer:
    filters = _seen(snapshot, "filters")
    service = named(_seen(snapshot, "drivers"), snapshot.target)
    name = named(filters, service or snapshot.target)
    if name is None or not filters[name]["instances"]:
        return None
    count = filters[name]["instances"]
    return count != "0", f"the filter {name} is attached to {count} of the volumes"


def installed_is_built(snapshot: Snapshot) -> Answer:
    if not (installed := snapshot.items("installed-file")):
        return False, f"the service for {snapshot.target} names a file that is missing"
    built = _seen(snapshot, "built-file")
    if not built or not built["file"]["path"].lower().endswith(".sys"):
        return True, f"{installed['file']['path']} is present; there is no build to compare it with"
    same = installed["file"]["sha256"] == built["file"]["sha256"]
    verb = "is the same as" if same else "differs from"
    return same, f"the installed file {verb} {built['file']['path']}"


def signature_valid(snapshot: Snapshot) -> Answer:
    status = snapshot.items("signature")["file"]["status"]
    return status == "Valid", f"the installed file's signature status is {status}"


def verifier_covers(snapshot: Snapshot) -> Answer:
    watched = snapshot.items("verifier")["settings"]["drivers"].lower().split()
    if not watched:
        return False, "Driver Verifier is not configured"
    if not snapshot.target:
        return True, f"Driver Verifier is configured for {' '.join(watched)}"
    drivers = _seen(snapshot, "drivers")
    service = named(drivers, snapshot.target)
    image = (service and drivers[service]["image"]) or snapshot.target
    file = f"{PureWindowsPath(image).stem.lower()}.sys"
    covered = any(fnmatch.fnmatchcase(file, pattern) for pattern in watched)
    return covered, f"Driver Verifier {'covers' if covered else 'does not cover'} {file}"


def crash_dumps_kept(snapshot: Snapshot) -> Answer:
    kind = snapshot.items("crash-dumps")["settings"]["kind"]
    return kind not in ("none", "small"), f"the kind of crash dump is {kind}"


def process_running(snapshot: Snapshot) -> Answer:
    services = _seen(snapshot, "services")
    service = named(services, snapshot.target)
    if service and services[service]["state"] == "running":
        return True, f"the service {service} is running"
    processes = snapshot.items("processes")
    if name := named(processes, snapshot.target):
        return True, f"{name} is running as process {processes[name]['ids']}"
    if service:
        return False, f"the service {service} is {services[service]['state']}"
    return False, f"no process is named {snapshot.target}"


def hashed_guid(name: str) -> str:
    """The GUID that TraceLogging and EventSource derive from a provider's name."""
    spelt = _ETW_NAMESPACE + name.upper().encode("utf-16-be", "replace")
    digest = bytearray(hashlib.sha1(spelt, usedforsecurity=False).digest()[:16])
    digest[7] = digest[7] & 0x0F | 0x50
    return str(uuid.UUID(bytes_le=bytes(digest)))


def _installed_provider(snapshot: Snapshot) -> str | None:
    wanted = snapshot.target.strip("{}").lower()
    listed = {**_seen(snapshot, "providers"), **_seen(snapshot, "publishers")}
    return next((guid for guid in listed if wanted in (guid, listed[guid]["name"].lower())), None)


def provider_registered(snapshot: Snapshot) -> Answer:
    target = snapshot.target
    if guid := _installed_provider(snapshot):
        return True, f"{target} is installed as {{{guid}}}"
    if {target.strip("{}").lower(), hashed_guid(target)} & _seen(snapshot, "live-providers").keys():
        return True, f"{target} has no manifest, and running code has registered it"
    if not _seen(snapshot, "publishers"):
        snapshot.items("providers")  # absence needs a list to be absent from
    if _seen(snapshot, "live-providers"):
        return False, f"{target} is neither installed nor registered by running code"
    return False, f"{target} is not installed; providers with no manifest could not be listed"


def channels_enabled(snapshot: Snapshot) -> Answer:
    guid = _installed_provider(snapshot)
    channels = snapshot.items("channels") if guid else {}
    own = {name: one["state"] for name, one in channels.items() if one["publisher"] == guid}
    if not any(own.values()):
        return None
    states = ", ".join(f"{name} is {state}" for name, state in own.items() if state)
    return "enabled" in own.values(), states


def posture(snapshot: Snapshot) -> dict[str, str]:
    def told(sources: list[tuple[str, str]]) -> str:
        values = (_seen(snapshot, probe).get("state", {}).get(name) for probe, name in sources)
        return next(filter(None, values), "unavailable")

    return {attribute: told(sources) for attribute, sources in _POSTURE.items()}


def setting_is(attribute: str, wanted: str, title: str) -> Callable[[Snapshot], Answer]:
    def test(snapshot: Snapshot) -> Answer:
        if (state := posture(snapshot)[attribute]) == "unavailable":
            raise Unavailable(f"{title} could not be read")
        return state == wanted, f"{title} is {state}"

    return test
