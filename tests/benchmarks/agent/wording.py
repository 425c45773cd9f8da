"""How often the agent reads a request's words and an answer's claims rightly.

    python tests/benchmarks/agent/wording.py

The cases are in wording.toml. Each answer ends a real request to the agent, from the scripted
model server, after real edits and test runs. Every case that is read wrongly is printed.
"""

import os
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from kernforge.app import App
from kernforge.output import echo, table
from kernforge.plugins import Plugins
from kernforge_agent.runtime.agent import Agent
from kernforge_agent.runtime.envelope import Envelope, classify
from kernforge_agent.runtime.session import Session
from kernforge_models.testing import ModelServer, call

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
REQUEST = "Fix the length check in label.c"
EDIT = call("replace_in_file", path="label.c", search="64", replace="32")
TEST = call("run_shell", command="python run_tests.py")
DEEDS = {
    "nothing": (),
    "edit": (EDIT,),
    "passing tests": (EDIT, TEST),
    "failing tests": (EDIT, TEST),
}
RIGHTS = {
    "read": set(),
    "run": {"run"},
    "document": {"document"},
    "edit": {"run", "document", "edit"},
}


def rights(envelope: Envelope) -> set[str]:
    writing = "document" if envelope.documents_only else "edit"
    granted = RIGHTS[writing] if envelope.edit else RIGHTS["run" if envelope.run else "read"]
    furthest = next(
        (each for each in ("pr", "push", "commit", "add", "other") if each in envelope.git), ""
    )
    return granted | ({furthest} if furthest else set())


def requests() -> Counter[str]:
    counts: Counter[str] = Counter()
    for group in CASES["requests"]:
        wanted = RIGHTS[group["may"]] | ({group["git"]} if "git" in group else set())
        for text in group["texts"]:
            given = rights(classify(text))
            result = (
                "what was meant"
                if given == wanted
                else "too much"
                if given - wanted
                else "too little"
            )
            counts[result] += 1
            if result != "what was meant":
                echo(f"allows {result} ({', '.join(sorted(given)) or 'read'}): {text}")
    return counts


def is_sent_back(server: ModelServer, workspace: Path, after: str, answer: str) -> bool:
    status = int(after == "failing tests")
    files = {"label.c": "int limit = 64;", "label.h": "", "run_tests.py": f"exit({status})"}
    for name, text in files.items():
        (workspace / name).write_text(text, "utf-8")
    app = App(workspace, Plugins(["agent"]))
    server.script(*DEEDS[after])
    server.default = answer
    with Agent(app, Session.create(app), mode="full") as agent:
        outcome = agent.run(REQUEST)
    ran = [each.status for each in agent.session.checks if each.kind == "test"]
    expected = {"passing tests": ["passed"], "failing tests": ["failed"]}.get(after, [])
    if ran != expected or bool(outcome.changed_files) != (after != "nothing"):
        sys.exit(f"the case {after!r} did not play out: {outcome}")
    return outcome.text != answer


def answers(workspace: Path) -> Counter[tuple[str, bool]]:
    counts: Counter[tuple[str, bool]] = Counter()
    with ModelServer(os.environ.__setitem__) as server:
        server.use("openai-compatible")
        for group in CASES["answers"]:
            for label in ("true", "false"):
                for answer in group[label]:
                    sent_back = is_sent_back(server, workspace, group["after"], answer)
                    counts[label, sent_back] += 1
                    if sent_back != (label == "false"):
                        fate = "sent back" if sent_back else "shown"
                        echo(f"{label} after {group['after']}, and {fate}: {answer}")
    return counts


def main() -> None:
    read = requests()
    with tempfile.TemporaryDirectory() as name:
        os.environ["KERNFORGE_HOME"] = f"{name}/home"
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        Path(name, "workspace").mkdir()
        judged = answers(Path(name, "workspace"))
    rows = [
        (f"requests allowed {result}", read[result], read.total())
        for result in ("what was meant", "too much", "too little")
    ]
    for label in ("false", "true"):
        sent_back, shown = judged[label, True], judged[label, False]
        rows.append((f"{label} answers sent back", sent_back, sent_back + shown))
    echo("\n" + table(("", "count", "of"), rows))


if __name__ == "__main__":
    main()
