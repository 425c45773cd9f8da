import json
import subprocess
import sys
from collections import deque

import pytest

from kernforge import hookimpl
from kernforge.contracts import StepResult, Verifier
from kernforge.testing import require_program
from kernforge_models.testing import call


class Studio:
    """A workspace whose model plans, works, reviews and judges from separate scripts.

    Its one verification step fails while `app.cfg` holds the word BROKEN.
    """

    def __init__(self, project, server):
        self.project = project
        self.server = server
        self.slices = ["Do it"]
        self.work = deque()
        self.verdicts = deque()
        self.asked = {"plan": [], "work": [], "judge": [], "review": []}
        server.default = self._answer

    @hookimpl
    def kernforge_verifiers(self):
        def run():
            broken = [line for line in self.read("app.cfg").splitlines() if "BROKEN" in line]
            return StepResult("failed", broken[0]) if broken else StepResult("passed")

        return [Verifier("unit tests", run=run)]

    def _answer(self, request):
        roles = {"You plan": "plan", "You judg": "judge", "You revi": "review"}
        role = roles.get(request.system[:8], "work")
        self.asked[role].append(request)
        if role == "plan":
            slices = [{"title": title, "detail": f"How: {title}"} for title in self.slices]
            return {"criteria": ["It works"], "slices": slices}
        if role == "review":
            return {"findings": []}
        if role == "judge":
            return self.verdicts.popleft() if self.verdicts else {"met": True, "missing": []}
        step = self.work.popleft() if self.work else "That is all."
        return step(request) if callable(step) else step

    def will(self, *steps):
        """One turn of the agent: these steps, then an answer."""
        self.work += [*steps, "That is all."]

    def edit(self, search, replace, path="app.cfg"):
        read = call("read_file", path=path)
        return read + call("replace_in_file", path=path, search=search, replace=replace)

    def python(self, code):
        self.project.write(".kernforge/step.py", code)
        return call("run_shell", command=f'"{sys.executable}" .kernforge/step.py')

    def run(self, *arguments):
        return self.project.run(*arguments, "--json")

    def typed(self, *lines):
        return self.project.run("-cwd", self.project.root, stdin="\n".join(lines) + "\n")

    def read(self, name):
        return (self.project.root / name).read_text("utf-8")

    def change(self, name, old, new):
        assert old in self.read(name)
        self.project.write(name, self.read(name).replace(old, new))

    def rules(self, *rules):
        self.project.write(".kernforge/hooks.json", json.dumps({"rules": rules}))

    def git(self, *arguments):
        command = [require_program("git"), "-C", self.project.root, *arguments]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Tester")
        self.git("config", "user.email", "tester@example.invalid")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Start")

    @staticmethod
    def results(goal, iteration=-1):
        return {each["name"]: each["status"] for each in goal["iterations"][iteration]["results"]}


@pytest.fixture
def studio(project, model_server, monkeypatch):
    if sys.platform == "win32":
        monkeypatch.setenv("KERNFORGE_SHELL", "cmd")  # Wine's PowerShell runs nothing
    project.plugins = ["goals", "verify", "policy", "review"]
    monkeypatch.setenv("KERNFORGE_JOBS", "1")
    project.write("app.cfg", "one\ntwo\nthree\nfour\nfive\n")
    studio = Studio(project, model_server)
    project.register("studio", studio)
    return studio
