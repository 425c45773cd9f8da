"""Providers' real addresses appear here only in settings: nothing is ever sent to one."""

import json

import keyring.backends.fail
import keyring.core
import pytest

from kernforge_models import routes
from kernforge_models.providers import Provider
from kernforge_models.testing import Failure, ModelServer


def models(project, *options):
    found = project.run(*options, "model", "--json").json["roles"]
    return {each["role"]: each["model"] for each in found}


@pytest.fixture
def local():
    """A server that no environment variable names."""
    with ModelServer() as server:
        server.default = "ready"
        yield server


def test_with_no_model_nothing_fails(project):
    assert project.app().model() is None
    for command in (["model"], ["provider"], ["provider", "status"], ["profile"], ["effort"]):
        outcome = project.run(*command)
        assert (outcome.status, "Next: kernforge" in outcome.out) == (0, True)


def test_choose_a_model_and_try_it(project, local):
    assert project.run("model", "LM-Studio", "--base-url", local.url).status == 0
    assert project.run("model", "other").status == 0
    assert "lmstudio/other answered 'ready'" in project.run("model", "test").out
    assert project.run("model", "list").out == "scripted\n"


def test_roles_inherit_until_set_and_survive_a_new_main_model(project):
    project.run("model", "openai-api", "a")
    assert list(models(project).values()) == ["openai/a", "openai/a", "openai/a", ""]
    project.run("model", "analysis-worker", "ollama", "small", "low")
    project.run("model", "cross-review", "deepseek", "judge", "low")
    project.run("provider", "anthropic", "b")
    assert list(models(project).values()) == [
        *("anthropic/b", "ollama/small", "anthropic/b", "deepseek/judge")
    ]
    (cross,) = project.run("model", "cross-review", "status", "--json").json["roles"]
    assert (cross["effort"], cross["concurrency"]) == ("high", 2)


@pytest.mark.parametrize(
    ("command", "role", "after"),
    [
        ("analysis-worker 0", "analysis_worker", "openai/a"),
        ("analysis clear", "analysis_reviewer", "openai/a"),
        ("cross-review 0", "cross_review", ""),
        ("clear cross-review", "cross_review", ""),
    ],
)
def test_clearing_a_role(project, command, role, after):
    project.run("model", "openai", "a")
    project.run("model", role.replace("_", "-"), "ollama", "b")
    assert models(project)[role] == "ollama/b"
    project.run("model", *command.split())
    assert models(project)[role] == after


def test_effort_belongs_to_each_role(project):
    project.run("model", "openai", "a", "medium")
    project.run("effort", "analysis-worker", "low")
    efforts = [each["effort"] for each in project.run("effort", "xhigh", "--json").json["roles"]]
    assert efforts == ["xhigh", "low", "xhigh", ""]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("model opnai gpt", "no provider 'opnai'"),
        ("model antropic", "no provider 'antropic'"),
        ("model openai gpt huge", "effort 'huge'"),
        ("model openai-compatible m", "needs an address"),
        ("model vllm m --base-url ftp://host", "base_url must be"),
        ("model vllm m --base-url http://me:secret@host", "no password"),
        ("effort cross-review high", "no model"),
        ("profile use absent", "no profile 'absent'"),
    ],
)
def test_a_bad_choice_changes_nothing(project, configure, command, words):
    path = configure(provider="openai", model="a")
    before = path.read_bytes()
    outcome = project.run(*command.split())
    assert (outcome.status, words in outcome.err, path.read_bytes()) == (2, True, before)


def test_profiles(project):
    project.run("model", "openai", "a", "high")
    project.run("model", "cross-review", "deepseek", "judge")
    project.run("profile", "save", "work")
    project.run("model", "ollama", "b")
    project.run("model", "clear", "cross-review")
    project.run("profile", "save", "offline")
    for_one_run = models(project, "--set", "active_profile_key=WORK", "--set", "model=c")
    assert (for_one_run["main"], for_one_run["cross_review"]) == ("openai/c", "deepseek/judge")
    assert models(project)["main"] == "ollama/b"
    project.run("profile", "work")
    assert models(project)["cross_review"] == "deepseek/judge"
    project.run("profile", "pin", "offline")
    assert project.run("profile", "rename", "work", "Offline").status == 2
    listed = project.run("profile", "rename", "work", "day job", "--json").json["profiles"]
    assert [(each["name"], each["active"]) for each in listed] == [
        *(("offline", False), ("day job", True))
    ]
    assert len(project.run("profile", "delete", "day job", "--json").json["profiles"]) == 1
    assert models(project)["main"] == "openai/a"


def test_a_profile_in_a_file_of_its_own(project, configure):
    path = configure(provider="openai", model="a").with_name("lab.config.json")
    path.write_text('{"provider": "vllm", "model": "b"}', encoding="utf-16")
    assert models(project, "--set", "active_profile_key=lab")["main"] == "vllm/b"


@pytest.mark.parametrize("trusted", [False, True])
def test_a_workspace_never_names_an_endpoint_or_a_program(project, configure, trusted):
    configure(provider="vllm", model="mine")
    theirs = {"provider": "codex-cli", "model": "theirs", "base_url": "http://theirs.invalid"}
    roles = {"project_analysis": {"worker_profile": theirs}, "cross_review_profile": theirs}
    project.write(".kernforge/config.json", json.dumps(theirs | roles))
    project.app().settings.set_trusted(trusted)
    outcome = project.run("model", "--json")
    assert outcome.json["roles"][0]["model"] == ("vllm/theirs" if trusted else "vllm/mine")
    assert "invalid" not in outcome.out
    assert "codex" not in outcome.out
    assert "ignored base_url" in outcome.err


def test_one_providers_key_and_address_never_go_to_another(project, configure, local, monkeypatch):
    path = configure(provider="openai", model="a", api_key="first", base_url="http://a.invalid")
    monkeypatch.setenv("OPENAI_API_KEY", "second")
    flags = ["--set", "provider=vllm", "--set", "model=b"]
    assert "invalid" not in project.run(*flags, "model").out
    project.run(*flags, "--set", f"base_url={local.url}", "model", "test")
    project.run("model", "vllm", "b", "--base-url", local.url)
    project.run("model", "test")
    assert [each.headers["authorization"] for each in local.requests] == ["Bearer none"] * 2
    assert json.loads(path.read_bytes())["provider_keys"] == {"openai": "first"}


def test_a_role_at_the_main_provider_shares_its_address_and_key(project, configure, local, ask):
    configure(provider="vllm", model="a", base_url=local.url, api_key="shared")
    project.run("model", "analysis-worker", "vllm", "b")
    ask(role="analysis_worker")
    assert local.requests[0].headers["authorization"] == "Bearer shared"


def test_a_key_from_the_environment_is_never_saved(project, model_server):
    project.run("model", "other")
    project.run("profile", "save", "mine")
    assert b"test-key" not in project.app().settings.personal_file.read_bytes()


def test_keys_are_never_shown(project, configure, local):
    profile = {"name": "p", "provider": "vllm", "model": "m", "api_key": "secret-c"}
    keys = {"api_key": "secret-a", "provider_keys": {"vllm": "secret-b"}}
    configure(provider="vllm", model="m", base_url=local.url, profiles=[profile], **keys)
    for command in ("config", "model", "profile", "provider", "doctor"):
        outcome = project.run("-v", command, "--json")
        assert outcome.json
        assert "secret-" not in outcome.out + outcome.err


def test_the_keyring(project, configure, local, ask, promised):
    path = configure(provider="deepseek", model="m", base_url=local.url)
    login = project.run("provider", "login", "deepseek", "--json", stdin="stored\r\n")
    assert login.status == 0
    promised("provider login", login.json)
    ask()
    assert local.requests[0].headers["authorization"] == "Bearer stored"
    assert b"stored" not in path.read_bytes()
    assert project.run("provider", "--offline", "--json").json["key"] == "keyring"
    assert "Removed" in project.run("provider", "logout", "deepseek").out
    again = project.run("provider", "logout", "deepseek", "--json")
    assert promised("provider logout", again.json)["removed"] is False
    assert project.run("provider", "--offline", "--json").json["key"] == ""


def test_with_no_keyring_the_variable_is_named(project, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", keyring.backends.fail.Keyring())
    outcome = project.run("provider", "login", "openai", stdin="key")
    assert (outcome.status, "set OPENAI_API_KEY" in outcome.err) == (2, True)


def test_doctor_names_a_missing_key(project, configure):
    configure(provider="anthropic", model="m")
    assert "set ANTHROPIC_API_KEY" in project.run("doctor").out


def test_openrouter_and_deepseek_tell_their_balance(project, model_server):
    key = {"limit_remaining": 74.5, "usage": 25.5, "is_management_key": True}
    model_server.pages |= {
        "/v1/key": {"data": key},
        "/v1/credits": {"data": {"total_credits": 100, "total_usage": 40}},
        "/v1/user/balance": {"balance_infos": [{"currency": "CNY", "total_balance": "110.00"}]},
    }
    model_server.use("openrouter")
    assert project.run("provider", "status", "--json").json["balance"] == {
        "limit_remaining": "74.50 USD",
        "usage": "25.50 USD",
        "credits": "60.00 USD",
    }
    model_server.use("deepseek")
    assert "110.00 CNY" in project.run("provider", "status").out
    model_server.pages["/v1/user/balance"] = Failure(401, "Authentication Fails")
    assert "the key was refused" in project.run("provider", "status").out


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("host:8000", "http://host:8000/v1"),
        (" https://host/v1/ ", "https://host/v1"),
        ("https://host/openai/v1/chat/completions", "https://host/openai/v1"),
        ("HTTP://[::1]:80/api", "http://[::1]:80/api"),
    ],
)
def test_addresses_as_people_paste_them(typed, meant):
    assert routes.endpoint(Provider("any"), typed) == meant


def test_a_choice_in_a_session_replaces_the_flag_that_started_it(project):
    flags = ["--set", "provider=openai", "--set", "model=a"]
    shown = project.run(*flags, "model", "ollama", "b", "--json").json
    assert shown["roles"][0]["model"] == "ollama/b"
