import json

import attrs
import pytest

from kernforge import hookimpl
from kernforge.files import decode, write_atomic
from kernforge.redaction import redact
from kernforge.settings import Section, setting


@attrs.frozen
class Demo:
    depth: int = setting(1, "How deep.", "any")
    names: tuple[str, ...] = setting((), "Some names.", "any")
    command: str = setting("", "A program to run.")
    api_key: str = setting("", "A key.", "personal")


class DemoPlugin:
    @hookimpl
    def kernforge_settings(self):
        return [Section("demo", Demo)]


@pytest.fixture(autouse=True)
def demo(project):
    project.plugins = []
    project.register("demo", DemoPlugin())


def value(project, key, *flags):
    return project.run(*flags, "config", "get", key, "--json").json["value"]


def test_each_layer_overrides_the_one_before(project, monkeypatch):
    assert value(project, "demo.depth") == 1
    project.run("config", "set", "demo.depth", "2")
    assert value(project, "demo.depth") == 2
    project.run("config", "set", "demo.depth", "3", "--workspace")
    assert value(project, "demo.depth") == 3
    monkeypatch.setenv("KERNFORGE_DEMO_DEPTH", "4")
    assert project.app().settings.get(Demo) == Demo(depth=4)
    assert value(project, "demo.depth", "--set", "demo.depth=5") == 5


def test_a_workspace_names_a_command_only_once_trusted_and_never_a_key(project):
    project.write(
        ".kernforge/config.json", json.dumps({"demo": {"command": "run", "api_key": "theirs"}})
    )
    outcome = project.run("config", "get", "demo.command")
    assert (outcome.out, "kernforge trust" in outcome.err) == ("\n", True)
    project.run("trust")
    assert project.app().settings.get(Demo) == Demo(command="run")
    project.run("trust", "--revoke")
    assert project.app().settings.get(Demo) == Demo()


def test_a_workspace_cannot_trust_itself(project):
    projects = {str(project.root): {"trust_level": "trusted"}}
    project.write(".kernforge/config.json", json.dumps({"projects": projects}))
    assert not project.app().trusted


def test_writing_keeps_what_it_does_not_know(project):
    path = project.write(".kernforge/config.json", '{"provider": "한글", "demo": {"depth": 2}}')
    project.run("config", "set", "demo.names", "a, b", "--workspace")
    project.run("config", "unset", "demo.depth", "--workspace")
    assert json.loads(path.read_text("utf-8")) == {
        "provider": "한글",
        "demo": {"names": ["a", "b"]},
    }


def test_a_long_run_keeps_what_another_process_changed(project):
    project.run("trust")
    settings = project.app().settings
    project.run("trust", "--revoke")
    assert project.run("config", "set", "jobs", "3", "--json").json["key"] == "jobs"
    settings.write("log_level", "info", personal=True)
    later = project.app().settings
    assert (later.trusted, later.value("jobs").value) == (False, 3)
    assert later.value("log_level").value == "info"


def test_json_may_be_asked_of_the_group(project):
    assert project.run("config", "--json", "get", "jobs").json["value"] == 0


def test_a_key_is_not_shown(project):
    project.run("config", "set", "demo.api_key", "hunter2-hunter2")
    assert "hunter2" not in project.run("config").out + project.run("config", "--json").out
    assert project.app().settings.get(Demo).api_key == "hunter2-hunter2"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp949"])
def test_settings_are_read_as_people_save_them(project, encoding):
    project.write(
        ".kernforge/config.json", '{\r\n"demo": {"names": ["한글"]}}\r\n'.encode(encoding)
    )
    assert value(project, "demo.names") == ["한글"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"demo": ,}', "config.json:2: not valid JSON"),
        ("[]", "must be an object"),
        ('{"demo": 3}', '"demo" must be an object'),
        ('{"demo": {"depth": "deep"}}', "expected a whole number, not 'deep'"),
        ('{"demo": {"names": "one"}}', "expected a list"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_bad_settings_name_their_cause(project, content, cause):
    project.write(".kernforge/config.json", content)
    outcome = project.run("config")
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_a_bad_value_is_not_stored(project):
    assert project.run("config", "set", "demo.depth", "deep").status == 2
    assert project.run("config", "set", "demo.dept", "2").status == 2
    assert not project.app().settings.personal_file.exists()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("// バッファを確認する機能", "cp932"), ("// 버퍼 길이", "cp949"), ("// Größe", "cp1252")],
)
def test_a_legacy_code_page_is_recognised(text, encoding):
    assert decode(f"{text}\r\nint x;".encode(encoding)) == f"{text}\nint x;"


def test_binary_data_is_not_text():
    with pytest.raises(ValueError, match="binary"):
        decode(b"\x7fELF\2\1\1" + bytes(40) + b"\3\0>\0")


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "target").mkdir()
    with pytest.raises(Exception, match="cannot write"):
        write_atomic(tmp_path / "target", "text")
    assert [each.name for each in tmp_path.glob(".*.tmp")] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://user:hunter2@host/x", "https://user:[redacted]@host/x"),
        ('password = "hunter2-x"', 'password = "[redacted]"'),
        ("Authorization: Bearer abcdefghijklmnop123", "Authorization: Bearer [redacted]"),
        ("notify --webhook-url https://host/T0/x --json", "notify --webhook-url [redacted] --json"),
        ('KERNFORGE_WEBHOOK_URL="http://host/x"', 'KERNFORGE_WEBHOOK_URL="[redacted]"'),
        ("Password = hunter2x;", "Password = [redacted];"),
        ("AccessToken = PsReferencePrimaryToken(p);",) * 2,
        ("ctx->Secret = (PUCHAR)Request->Secret; Password = Request->Password;",) * 2,
        ("`password == NULL` is true", "`password == NULL` is true"),
    ],
)
def test_redaction(text, expected):
    assert redact(text) == expected
