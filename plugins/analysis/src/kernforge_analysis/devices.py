"""What other processes can open, who may, and which event providers the project has."""

from __future__ import annotations

import re
from collections.abc import Iterator

from kernforge_analysis.model import Cite, Device, Provider
from kernforge_analysis.project import Project
from kernforge_analysis.reading.endpoints import Endpoint

_TRUSTEES = {
    **dict.fromkeys(("WD", "WORLD"), "everyone"),
    **dict.fromkeys(("SY", "SYS"), "system"),
    **dict.fromkeys(("BA", "ADM"), "administrators"),
    **dict.fromkeys(("RC", "RES"), "restricted code"),
    "AU": "signed-in users",
    "BU": "users",
    "IU": "interactive users",
    "AN": "anonymous",
    "AC": "app containers",
    "LS": "local service",
    "NS": "network service",
    "UD": "user-mode drivers",
}
_RIGHTS = {"GA": "all", "GR": "read", "GW": "write", "GX": "execute", "FA": "all"}
_SDK_RIGHTS = {"ALL": "GA", "R": "GR", "RW": "GRGW", "RX": "GRGX", "RWX": "GRGWGX"}
_ALLOWED = re.compile(r"\(A;[^;]*;([^;]*);[^;]*;[^;]*;([^;)]*)\)")
_INF_SECURITY = re.compile(r'(?im)^[ \t]*HKR\s*,\s*,\s*Security\s*,[^,\n]*,\s*"([^"\n]*)"')
_MANIFEST_PROVIDER = re.compile(r"<provider\b[^<>]*>")
_XML_COMMENT = re.compile(r"<!--(?:(?!-->)[\s\S])*+(?:-->)?")
_NO_ACL = {
    "device": "no ACL here: the INF's, or else the default of its device type",
    "pipe": "no ACL here: the default lets everyone read",
}


def devices(project: Project) -> tuple[Device, ...]:
    found = [
        _device(project, path, endpoint, facts.endpoints)
        for path, facts in project.facts.items()
        for endpoint in facts.endpoints
        if endpoint.kind != "acl"
        or not _neighbours(project, path, endpoint, facts.endpoints, False)
    ]
    for path in project.index.others:
        if path.lower().endswith((".inf", ".inx")):
            text = project.index.text(path)
            for match in _INF_SECURITY.finditer(text):
                at = Cite(path, text.count("\n", 0, match.start()) + 1)
                found.append(Device("INF security", "", match[1], open_to(match[1]), at))
    return tuple(found)


def _neighbours(
    project: Project, path: str, endpoint: Endpoint, others: tuple[Endpoint, ...], acls: bool
) -> list[Endpoint]:
    """The ACLs, or else the things that take one, in the same function."""
    function = project.index.function_at(path, endpoint.line)
    kinds = ("acl",) if acls else ("device", "pipe", "filter port")
    return [
        e for e in others if e.kind in kinds and project.index.function_at(path, e.line) == function
    ]


def _device(
    project: Project, path: str, endpoint: Endpoint, others: tuple[Endpoint, ...]
) -> Device:
    def text(expression: str) -> str:
        return project.constants.string(expression, path) or expression

    takes_acl = endpoint.kind not in ("link", "interface")
    sources = _neighbours(project, path, endpoint, others, True) if takes_acl else []
    acls = [text(each) for each in endpoint.acl or [a for each in sources[-1:] for a in each.acl]]
    who = " or ".join(filter(None, map(open_to, acls))) if acls else _NO_ACL.get(endpoint.kind, "")
    if any(each.routine.startswith("FltBuild") for each in sources):
        who = "system: all; administrators: all"
    name = "" if endpoint.name in ("NULL", "nullptr", "0") else text(endpoint.name)
    at = project.cite_line(path, endpoint.line, endpoint.routine)
    return Device(
        "device" if endpoint.kind == "acl" else endpoint.kind, name, " or ".join(acls), who, at
    )


def open_to(acl: str) -> str:
    """Reads out an SDDL string, or the name of one of the WDK's."""
    if acl == "SDDL_DEVOBJ_KERNEL_ONLY":
        return "kernel only"
    words = acl.removeprefix("SDDL_DEVOBJ_").split("_") if acl.startswith("SDDL_DEVOBJ_") else []
    named = [(_SDK_RIGHTS.get(r, r), who) for who, r in zip(words[::2], words[1::2], strict=False)]
    return "; ".join(
        f"{_TRUSTEES.get(who, who)}: {_rights(rights)}"
        for rights, who in named or _ALLOWED.findall(acl)
    )


def _rights(rights: str) -> str:
    pairs = [rights] if rights.startswith("0") else re.findall("..", rights)
    return ", ".join(_RIGHTS.get(pair, pair) for pair in pairs)


def providers(project: Project) -> tuple[Provider, ...]:
    in_code = (
        Provider(each.kind, each.name, each.guid, project.cite_line(path, each.line, each.routine))
        for path, facts in project.facts.items()
        for each in facts.traces
    )
    return (*in_code, *_manifests(project))


def _manifests(project: Project) -> Iterator[Provider]:
    for path in project.index.others:
        text = project.index.text(path) if path.lower().endswith((".man", ".xml")) else ""
        if "instrumentationManifest" in text:
            text = _XML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
            for tag in _MANIFEST_PROVIDER.finditer(text):
                given = dict(re.findall(r"""\b(name|guid)\s*=\s*["']([^"']*)""", tag[0]))
                at = Cite(path, text.count("\n", 0, tag.start()) + 1)
                guid = given.get("guid", "").strip("{}").lower()
                yield Provider("manifest", given.get("name", ""), guid, at)
