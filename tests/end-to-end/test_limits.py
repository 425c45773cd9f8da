"""Input just past a limit in docs/limits.md is refused with its cause, in little memory and time.

Each case names a row of that page. The size of the input is read from the row, so the page and the
code cannot drift apart.
"""

import json
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
MEMORY_BYTES, CPU_SECONDS = 1 << 30, 20
CAPPED = f"""
import resource, runpy
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_BYTES}, {MEMORY_BYTES}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
runpy.run_module("kernforge", run_name="__main__")
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the caps are POSIX rlimits")


def limit(row):
    """The first figure in the row that starts with these words, as a number and as written."""
    [cell] = re.findall(rf"^(?=\| {re.escape(row)})\|[^|]*\| ([^|]*)\|", PAGE, re.MULTILINE)
    figure = re.search(r"(\d[\d,]*\d|\d)(?: (.iB))?", cell)
    return int(figure[1].replace(",", "")) * UNITS.get(figure[2], 1), figure[0]


@pytest.fixture
def refused(project):
    """Runs a command under the caps, and gives what it said."""
    project.write("main.c", "int Main(void) { return 0; }\n")

    def run(plugin, *words, status=2, stdin=b""):
        project.plugins = plugin.split()
        command = [sys.executable, "-c", CAPPED, *project.command(*words)[3:]]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=300)
        said = (done.stdout + done.stderr).decode()
        assert "Traceback" not in said
        assert done.returncode == status, said
        return said

    return run


def states(said, figure):
    return figure.replace(",", "") in said.replace(",", "")


# row, plugin, file, command, exit status. Past 2, the file is skipped (0) or fails its check (1).
FILES = [
    ("Any file not listed", "", ".kernforge/config.json", "config", 2),
    ("A rule file", "scan", ".kernforge/scan-models.toml", "scan", 2),
    ("Any file not listed", "scan", "known.json", "scan --baseline known.json", 2),
    ("Any file not listed", "investigate", "seen.json", "investigate import seen.json", 2),
    ("Any file not listed", "guard", "handoff.json", "guard validate handoff.json", 2),
    ("Any file not listed", "decisions", "why.json", "decision record why.json", 2),
    ("Any file not listed", "fuzz", "run.log", "fuzz-campaign ingest run.log", 2),
    ("A rule file", "policy", ".kernforge/hooks.json", "hooks", 2),
    ("A rule file", "verify", ".kernforge/verify.json", "verify --plan", 2),
    ("A rule file", "root-cause", "pack.json", "root-cause-patterns validate --in pack.json", 2),
    ("A rule file", "corpus", ".kernforge/ontologies/a.json", "corpus ontologies", 2),
    ("A source file to scan", "scan", "big.c", "scan", 0),
    ("A source file to index", "analysis", "big.c", "analyze-project", 0),
    ("A rule file", "analysis", ".kernforge/analysis.toml", "analyze-project", 2),
    ("A symptom", "root-cause", "log.txt", "find-root-cause hang --file log.txt", 2),
    ("An INF", "verify", "big.inf", "verify big.inf", 1),
    ("An INF", "verify", "big.man", "verify big.man", 1),
    ("A binary", "verify", "big.sys", "verify big.sys", 1),
    ("A JSON file to import", "evidence", "old.json", "evidence import old.json", 2),
    ("Decisions to import", "decisions", "old.json", "decision import old.json", 2),
    ("A guard rule file", "guard", ".kernforge/guard-rules.json", "guard rules", 2),
    ("A result to import", "agent", "result.md", "session handoff import result.md", 2),
    ("`SKILL.md`", "agent", ".kernforge/skills/big/SKILL.md", "skills", 0),
    ("A goal's file", "goals", "GOAL.md", "goal --file GOAL.md", 2),
    ("A file to review", "review", "big.c", "open big.c:1-2", 2),
    ("An image", "agent", "shot.png", "-prompt why -image shot.png", 2),
]


@pytest.mark.parametrize(("row", "plugin", "file", "line", "status"), FILES)
def test_a_file_one_byte_too_large(project, refused, row, plugin, file, line, status):
    size, figure = limit(row)
    os.truncate(project.write(file, "[" + " " * 4095), size + 1)
    said = refused(plugin, *line.split(), status=status)
    assert Path(file).name in said
    assert states(said, figure), said


def nested(depth, opening="[", closing="]", inside=""):
    return opening * depth + inside + closing * depth


def in_json(depth):
    return f'{{"note": {nested(depth - 1)}}}'


def in_toml(depth):
    return ".".join("a" * depth) + " = 1"


def in_toml_value(depth):
    return f"a = {nested(depth - 1)}"


def in_xml(depth):
    inside = nested(depth - 1, "<a>", "</a>")
    return f"<instrumentationManifest>{inside}</instrumentationManifest>"


def in_c(depth):
    return f"void Deep(int x) {{ {nested(depth, '{', '}', 'x++;')} }}"


def in_macros(depth):
    chain = "".join(f"#define M{level} M{level + 1}\n" for level in range(depth))
    return chain + "int Deep(void) { return M0; }"


NESTING = [
    ("Nesting in a rule file", "policy", ".kernforge/hooks.json", in_json, "hooks", 2),
    ("Nesting in a rule file", "verify", ".kernforge/verify.json", in_json, "verify --plan", 2),
    ("Nesting in a rule file", "scan", ".kernforge/scan-models.toml", in_toml, "scan", 2),
    ("Nesting in other JSON", "", ".kernforge/config.json", in_json, "config", 2),
    ("Nesting in other JSON", "evidence", "a.json", in_json, "evidence import a.json", 2),
    ("Nesting in other JSON", "scan", "a.json", in_json, "scan --baseline a.json", 2),
    ("Nesting in other JSON", "investigate", "a.json", in_json, "investigate import a.json", 2),
    ("Nesting in other JSON", "guard", "a.json", in_json, "guard validate a.json", 2),
    ("Nesting in other JSON", "decisions", "a.json", in_json, "decision record a.json", 2),
    ("Nesting in other JSON", "agent", "a.json", in_json, "session handoff import a.json", 2),
    (
        "Nesting in other JSON",
        "analysis",
        ".kernforge/analysis.toml",
        in_toml_value,
        "analyze-project",
        2,
    ),
    ("Nesting in an ETW manifest", "verify", "a.man", in_xml, "verify a.man", 1),
    ("Nesting in a function", "scan", "a.c", in_c, "scan", 0),
    ("Nesting of macros", "scan", "a.c", in_macros, "scan", 0),
    ("Nesting of brackets", "analysis", "a.c", in_c, "analyze-project", 0),
]


@pytest.mark.parametrize(("row", "plugin", "file", "make", "line", "status"), NESTING)
def test_a_file_one_level_too_deep(project, refused, row, plugin, file, make, line, status):
    depth, figure = limit(row)
    project.write(file, make(depth + 1))
    said = refused(plugin, *line.split(), status=status)
    assert file.rpartition("/")[2] in said
    assert states(said, figure), said


@pytest.mark.parametrize(
    ("file", "make"), [("config.json", in_json), ("scan-models.toml", in_toml_value)]
)
def test_a_file_nested_past_what_the_parser_takes(project, refused, file, make):
    project.write(f".kernforge/{file}", make(200_000))
    assert re.search(rf"{file}.*nested too deeply", refused("scan", "scan"))


@pytest.mark.parametrize("file", [".kernforge/config.json", ".kernforge/scan-models.toml"])
def test_a_number_longer_than_the_parser_takes(project, refused, file):
    project.write(file, ("a = %s" if file.endswith(".toml") else '{"a": %s}') % ("1" * 5000))
    assert "a number is too long" in refused("scan", "scan")


TYPED = [
    ("An evidence query", "evidence", "evidence search", "x"),
    ("Terms in an evidence query", "evidence", "evidence search", "x "),
    ("Text given to", "evidence", "evidence add", "x"),
    ("A target", "investigate", "investigate start driver-visibility", "x"),
    ("A target", "simulate", "simulate tamper-surface", "x"),
    ("An objective", "goals", "new-feature add", "x"),
    ("An automation's command", "automation", "automation add nightly", "x"),
    ("A driver's name", "driver-poc", "create-driver-poc", "x"),
]


@pytest.mark.parametrize(("row", "plugin", "line", "unit"), TYPED)
def test_typed_text_one_too_long(refused, row, plugin, line, unit):
    count, figure = limit(row)
    said = refused(plugin, *line.split(), unit * (count + 1))
    assert states(said, figure), said


PIPED = [
    ("A symptom", "root-cause", "find-root-cause hang --file -"),
    ("Any file not listed", "decisions", "decision record -"),
    ("Any file not listed", "guard", "guard check"),
    ("Supplied text", "review", "review change --diff -"),
    ("Any file not listed", "agent", "-prompt -"),
]


@pytest.mark.parametrize(("row", "plugin", "line"), PIPED)
def test_standard_input_one_too_long(refused, row, plugin, line):
    size, figure = limit(row)
    said = refused(plugin, *line.split(), stdin=b"x" * (size + 1))
    assert states(said, figure), said


def test_a_request_one_too_long_is_not_sent(refused, model_server):
    size, figure = limit("A request to the agent")
    assert states(refused("agent", "-prompt", "-", stdin=b"x" * (size + 1)), figure)
    assert model_server.requests == []


@pytest.mark.parametrize(
    ("row", "make"),
    [
        ("A command to judge", lambda size: "echo ".ljust(size, "x")),
        ("Nesting in a command", lambda depth: nested(depth, "echo $(", ")", "true")),
    ],
)
def test_the_guard_stops_a_command_that_it_cannot_finish_reading(refused, row, make):
    question = json.dumps({"shell": "bash", "command": make(limit(row)[0] + 1)})
    answer = json.loads(refused("guard", "guard", "check", status=0, stdin=question.encode()))
    assert (answer["verdict"], answer["rule"]) == ("stop", "limits.too-complex")


# Tests reach these limits by lowering them, or take their size from the code.
CONSTANTS = [
    ("Waiting for another process", "kernforge_duckdb.database:LOCK_WAIT_SECONDS"),
    ("A checkpoint's name", "kernforge_policy.shelf:MAX_NAME"),
    ("A file in a checkpoint |", "kernforge_policy.shelf:MAX_FILE_BYTES"),
    ("A file in a checkpoint's diff", "kernforge_policy.checkpoints:MAX_DIFF_BYTES"),
    ("Words that `memory recall`", "kernforge_evidence.query:MAX_TERMS"),
    ("A program that a probe starts", "kernforge_investigate.machine:PROGRAM_SECONDS"),
    ("Evidence that a simulation reads", "kernforge_simulate.facts:MAX_EVIDENCE"),
    ("Waiting for another writer", "kernforge_decisions.journal:LOCK_SECONDS"),
    ("Comparing a file", "kernforge_review.matching:MAX_COMPARISONS"),
    ("Waiting for another review", "kernforge_review.state:_LOCK_SECONDS"),
    ("A call to `gh`", "kernforge.github:SECONDS"),
    ("Calls still running", "kernforge_mcp.pipes:LAST_REPLY_SECONDS"),
]


@pytest.mark.parametrize(("row", "name"), CONSTANTS)
def test_a_constant_has_the_pages_figure(row, name):
    assert pkgutil.resolve_name(name) == limit(row)[0]


@pytest.mark.parametrize(
    ("key", "default"), re.findall(r"^\|[^|]*\| `([a-z_.]+)`, (\d[\d,]*)", PAGE, re.MULTILINE)
)
def test_a_setting_has_the_pages_default(project, key, default):
    assert float(project.run("config", "get", key).out) == int(default.replace(",", ""))
