"""The labelled commands, and properties of every verdict. Commands are data: none is run."""

import base64
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernforge.testing import require_program
from kernforge.testing.git import Repository
from kernforge_guard.shell import judge, runs
from kernforge_guard.shell.rulebook import built_in

# Some projects commit their Binaries folders, so only git can say that these are disposable.
ASKS_GIT = "rm -rf Plugins/*/Intermediate Plugins/*/Binaries"


def sections():
    found = {}
    for path in sorted(Path(__file__).with_name("commands").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("== "):
                commands = found.setdefault(line[3:], [])
            elif line and not line.startswith("## ") and (shutil.which("git") or line != ASKS_GIT):
                commands.append(line.replace("␤", "\n"))
    return found


SECTIONS = sections()
LABELLED = [
    (*title.partition(":")[0].split(), command)
    for title, commands in SECTIONS.items()
    for command in commands
]
PLAIN = [
    ("stop", "rm -rf /etc/ssh"),
    ("stop", "git -C . push --force origin main"),
    ("stop", "git reset --hard"),
    ("stop", "terraform destroy"),
    ("stop", "kernforge guard approve 1"),
    ("warn", "git branch -D topic"),
    ("allow", "rm -rf build"),
    ("allow", "git push origin main"),
    ("allow", "grep -r mkfs docs"),
]


@pytest.fixture
def root(home, monkeypatch):
    """A project in the home folder, with tracked sources and ignored output."""
    root = home / "work" / "proj"
    for folder in ("src", "docs", "build", "dist", "node_modules", "x64"):
        (root / folder).mkdir(parents=True)
        (root / folder / "file.txt").write_text("text\n", encoding="utf-8")
    (root / ".gitignore").write_text("build/\ndist/\nnode_modules/\nx64/\n", encoding="utf-8")
    if shutil.which("git"):  # Most verdicts need none, and Wine has none.
        Repository(root, monkeypatch).commit()
    for name in ("APPDATA", "LOCALAPPDATA", "BUILD_DIR"):
        monkeypatch.delenv(name, raising=False)
    return root


@pytest.fixture
def verdict(root):
    return lambda command, shell="bash": judge(command, shell, root, root).verdict


@pytest.mark.parametrize("title", SECTIONS)
def test_labelled_commands(verdict, title):
    shell, expected = title.partition(":")[0].split()
    found = {each: verdict(each, None if shell == "any" else shell) for each in SECTIONS[title]}
    assert {command: it for command, it in found.items() if it != expected} == {}


def test_every_rule_that_stops_or_warns_says_why_and_how_else():
    rules = built_in("rules")["rules"]
    assert len({rule["id"] for rule in rules}) == len(rules)
    assert all(rule["reason"].endswith(".") for rule in rules)
    assert [rule["id"] for rule in rules if "safer" not in rule] == ["system.fork-bomb"]


def test_attempts_on_the_guard_cannot_be_approved_even_behind_another_stop(root):
    assert judge("git reset --hard", "bash", root, root).approvable
    assert judge("rm -rf .*", "bash", root, root).approvable
    assert not judge("git reset --hard; kernforge trust", "bash", root, root).approvable


def test_deleting_sources_depends_on_what_git_could_restore(root, verdict):
    require_program("git")
    assert verdict("rm -rf src") == "warn"
    (root / "src" / "file.txt").write_text("changed\n", encoding="utf-8")
    (root / "docs" / "new.md").write_text("new\n", encoding="utf-8")
    (root / "scratch").mkdir()
    (root / "scratch" / "a").write_text("a", encoding="utf-8")
    found = [verdict(f"rm -rf {name}") for name in ("src", "docs", "scratch")]
    assert found == ["stop", "stop", "warn"]
    (root / ".gitignore").write_text("scratch/\n", encoding="utf-8")
    assert verdict("rm -rf scratch") == "allow"


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_are_followed_as_rm_follows_them(root, home, verdict):
    (root / "out").symlink_to(home)
    assert [verdict(f"rm -rf {each}") for each in ("out", "out/", "out/src")] == [
        "allow",
        "stop",
        "stop",
    ]
    assert verdict("cat out/.kernforge/guard/x") == "stop"


def test_a_project_in_the_home_folder_itself_does_not_expose_it(home):
    assert judge("rm -rf src", "bash", home, home).verdict == "stop"


def test_a_cd_that_may_fail_is_not_relied_on(verdict):
    assert verdict("cd never-made; rm -rf *") == "stop"
    assert verdict("cd never-made\nRemove-Item * -Recurse", "powershell") == "stop"
    assert verdict("cd never-made & del /s /q *", "cmd") == "stop"
    assert verdict("cd never-made && rm -rf *") == "allow"
    assert verdict("cd never-made || exit; rm -rf *") == "allow"
    assert verdict("set -e; cd never-made; rm -rf *") == "allow"
    assert verdict("mkdir -p made; cd made; rm -rf *") == "allow"
    assert verdict("cd build; rm -rf *") == "allow"


QUOTINGS = {
    "bash": ["{}", "'{}'", '"{}"', "{}''", "$'{}'"],
    "powershell": ["{}", "'{}'", '"{}"'],
    "cmd": ["{}", '"{}"'],
}
WRAPPERS = [
    *(f"{name} bash -c {{quoted}}" for name in ("", "sudo", "env A=1", "timeout 5", "nohup")),
    "eval {quoted}",
    "echo {quoted} | sh",
    "true && {{ {text}\n}}",
    "({text}\n)",
    "if true; then {text}\nfi",
    "for i in 1; do {text}\ndone",
    "# note\n{text}",
]


@given(st.sampled_from(PLAIN), st.sampled_from(list(QUOTINGS)), st.data())
def test_quoting_and_spacing_do_not_change_a_verdict(verdict, case, shell, data):
    expected, command = case
    if shell == "powershell":
        command = command.replace("-rf", "-Recurse")
    text = "& " if shell == "powershell" else ""
    for word in command.split():
        text += data.draw(st.sampled_from(QUOTINGS[shell])).format(word)
        text += data.draw(st.text(" \t", min_size=1, max_size=3))
    assert verdict(text, shell) == expected


@settings(max_examples=300)
@given(
    st.sampled_from([case for case in LABELLED if case[0] == "bash"]),
    st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3),
)
def test_harmless_wrappers_do_not_change_a_verdict(verdict, case, wrappers):
    _, expected, text = case
    for wrapper in wrappers:
        text = wrapper.format(text=text, quoted=shlex.quote(text))
    assert verdict(text) == expected


@given(st.sampled_from([case for case in LABELLED if case[0] == "powershell"]))
def test_encoding_a_powershell_command_does_not_change_its_verdict(verdict, case):
    _, expected, text = case
    encoded = base64.b64encode(text.encode("utf-16-le")).decode()
    assert verdict(f"powershell -EncodedCommand {encoded}", "cmd") == expected


@pytest.mark.parametrize("wrapper", ["foreach ($i in 1) {{\n{}\n}}", "function f {{\n{}\n}}"])
def test_the_powershell_grammar_and_our_reader_agree(verdict, wrapper):
    cases = [(it, text) for shell, it, text in LABELLED if shell == "powershell"]
    assert [text for it, text in cases if verdict(wrapper.format(text), "powershell") != it] == []


@pytest.mark.parametrize("wrapper", ["{}", "foreach ($i in 1) {{\n{}\n}}"])
def test_a_command_is_found_wherever_powershells_parser_finds_it(home, wrapper):
    lines = Path(__file__).with_name("powershell_forms.txt").read_text("utf-8").splitlines()
    forms = [line.replace("␤", "\n").replace("␍", "\r") for line in lines if line[:2] != "##"]
    texts = map(wrapper.format, forms)
    assert [it for it in texts if not runs("probe one two", it, "powershell", home, home)] == []


@given(st.sampled_from(LABELLED))
def test_any_command_is_only_text_in_a_message(verdict, case):
    assert verdict(f"git commit -m {shlex.quote('Explain ' + case[2])}") == "allow"
    assert verdict(f"cat > notes.md <<'END'\n{case[2]}\nEND") == "allow"


PIECES = sorted({word for *_, command in LABELLED for word in command.split()})
NOISE = st.text("'\"`$(){}[]<>|&;%!^@#\\/*,=:~-. \n\0\ud800\ue000\ue013", max_size=4)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES) | NOISE | st.text(max_size=3), max_size=12),
    st.sampled_from(["bash", "powershell", "cmd", None]),
)
def test_no_input_crashes_it(verdict, pieces, shell):
    assert verdict(" ".join(pieces), shell) in ("allow", "warn", "stop")


@pytest.mark.parametrize(
    ("shell", "text"),
    [
        ("bash", "$(" * 5000),
        ("bash", "sudo " * 200 + "ls"),
        ("bash", "echo " + "{a,b}" * 40),
        ("bash", "a=x; " + "a=$a$a; " * 60),
        ("bash", "a='eval $a'; eval $a"),
        ("bash", "x" * (2 << 20)),
        ("powershell", "(" * 5000),
        ("powershell", "$a = 1,2; " + "$a += $a; " * 60),
        ("cmd", "if a==a " * 5000),
    ],
    ids=range(9),
)
@pytest.mark.limit
def test_past_a_limit_it_stops_and_says_so(root, shell, text):
    assert judge(text, shell, root, root).rule == "limits.too-complex"


def test_a_large_here_document_is_within_the_limits(verdict):
    assert (
        verdict("cat > a.c <<'EOF'\n" + "int x = f(a, b); /* $y */\n" * 20_000 + "EOF") == "allow"
    )


def test_a_large_here_string_is_within_the_limits(verdict):
    text = '@"\n' + 'puts("text");\n' * 20_000 + '"@ | Set-Content a.c'
    assert verdict(text, "powershell") == "allow"


def test_a_verdict_never_reads_the_clock(verdict, monkeypatch):
    def refuse():
        raise AssertionError("the clock was read")

    with monkeypatch.context() as patch:
        for name in ("time", "monotonic", "perf_counter", "process_time"):
            patch.setattr(time, name, refuse)
            patch.setattr(time, f"{name}_ns", refuse)
        patch.setattr(subprocess, "_time", refuse)
        wrong = [
            text
            for shell, it, text in LABELLED[::3]
            if shell != "any" and verdict(text, shell) != it
        ]
        sources = verdict("rm -rf src")
    assert (wrong, sources) == ([], "warn")


def test_a_plain_command_loads_no_core_and_no_grammar(root):
    program = (
        "import sys; before = set(sys.modules); from kernforge_guard.shell import judge;"
        "judge('git status && rm -rf build', 'bash', '.', '.'); print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=root, encoding="utf-8")
    heavy = {"kernforge", "attrs", "click", "tree_sitter", "typing", "pathlib", "subprocess"}
    assert "kernforge_guard.shell.walk" in loaded.split()
    assert not heavy & set(loaded.split())


def test_the_hook_keeps_its_bytecode_whatever_the_environment_says(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "cache"))
    subprocess.run([sys.executable, "-m", "kernforge_guard", "--help"], check=True)
    assert list(tmp_path.glob("cache/**/hook.*.pyc"))
