import json

import pytest

from kernforge.testing.git import Repository


@pytest.fixture
def project(project):
    project.plugins = ["policy"]
    return project


@pytest.fixture
def repo(project, monkeypatch):
    return Repository(project.root, monkeypatch)


@pytest.fixture
def rules(project):
    """Writes hooks.json and, unless told otherwise, trusts the workspace."""

    def write(*rules, trust=True, **more):
        project.write(".kernforge/hooks.json", json.dumps({"rules": rules, **more}, indent=1))
        if trust:
            project.run("trust")

    return write


@pytest.fixture
def matched(project):
    """The ids of the rules that take effect in `hooks check`."""

    def check(*arguments):
        hits = project.run("hooks", "check", *arguments, "--json").json["rules"]
        return [hit["id"] for hit in hits if not hit["override"]]

    return check
