"""A limit that is too costly to reach is compared with docs/limits.md, then lowered."""

from pathlib import Path

import pytest

from kernforge.chat import ModelError
from kernforge_models import failures
from kernforge_models.testing import Raw

PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")


@pytest.fixture
def small(monkeypatch):
    assert f"list of models | {failures.LARGEST_REPLY_BYTES >> 20} MiB" in PAGE
    monkeypatch.setattr(failures, "LARGEST_REPLY_BYTES", 1000)


@pytest.mark.parametrize(
    "reply", ["x" * 1001, Raw(" " * 1001, "application/json")], ids=["stream", "whole"]
)
def test_a_reply_too_large(small, model_server, ask, reply):
    model_server.script(reply)
    with pytest.raises(ModelError, match="larger than"):
        ask()


def test_a_list_of_models_too_large(small, project, model_server):
    model_server.pages["/v1/models"] = {"data": [{"id": "x" * 1000}]}
    assert "larger than" in project.run("model", "list").err


def test_a_key_or_a_name_too_long(project, model_server):
    assert "| 4,096 and 80 characters |" in PAGE
    assert project.run("provider", "login", "openai", stdin="k" * 4096).status == 0
    assert project.run("provider", "login", "openai", stdin="k" * 4097).status == 2
    assert project.run("profile", "save", "n" * 80).status == 0
    assert "1 to 80" in project.run("profile", "save", "n" * 81).err
