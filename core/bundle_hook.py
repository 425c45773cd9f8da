"""Build hook of the `kernforge` distribution: it depends on the core and on every plugin."""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class BundleDependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)
        members = [root / "core", *sorted(p.parent for p in root.glob("plugins/*/pyproject.toml"))]
        metadata["dependencies"] = [_requirement(member) for member in members]


def _requirement(member: Path) -> str:
    project = tomllib.loads((member / "pyproject.toml").read_text("utf-8"))["project"]
    # pip knows no workspaces and would look a bare name up in the registry; uv resolves the pin.
    if "PIP_BUILD_TRACKER" in os.environ:
        return f"{project['name']} @ {member.as_uri()}"
    return f"{project['name']}=={project['version']}"
