import json
import subprocess

import pytest

from kernforge.testing import require_program
from kernforge.testing.git import Repository

# What the WDK's libraries would supply: a stack cookie and a load configuration.
DRIVER = """
unsigned long long __security_cookie = 0x2B992DDFA232;
extern char __guard_fids_table[], __guard_fids_count[], __guard_flags[];
void *__guard_check_icall_fptr;
#ifndef BARE
const struct { unsigned size; char unused[84]; void *pointers[8]; } _load_config_used = {
    152, {0}, {&__security_cookie, 0, 0, &__guard_check_icall_fptr, 0,
               __guard_fids_table, __guard_fids_count, __guard_flags}};
#endif
#ifdef SECTION
__attribute__((section(SECTION)))
#endif
long DriverEntry(void *driver, void *path) { return RESULT; }
"""


@pytest.fixture
def project(project):
    project.plugins = ["verify"]
    return project


@pytest.fixture
def repo(project, monkeypatch):
    return Repository(project.root, monkeypatch)


@pytest.fixture
def steps(project):
    """Runs `verify` and gives its steps by label, in order."""

    def run(*arguments):
        outcome = project.run("verify", *arguments, "--json")
        return {step["label"]: step for step in outcome.json["steps"]}

    return run


@pytest.fixture
def configure(project):
    """Writes verify.json and trusts the workspace."""

    def write(*steps, **more):
        project.write(".kernforge/verify.json", json.dumps({"steps": steps, **more}))
        project.run("trust")

    return write


@pytest.fixture
def build(project, tmp_path):
    """Compiles and links a real driver, with its PDB."""
    clang, linker = require_program("clang"), require_program("lld-link")

    def build(name, *link, defines=(), machine="x86_64", result=0):
        target, object_file = project.root / name, tmp_path / "driver.obj"
        target.parent.mkdir(parents=True, exist_ok=True)
        options = [f"--target={machine}-pc-windows-msvc", "-g", "-gcodeview", "-Xclang", "-cfguard"]
        options += [f"-D{each}" for each in (*defines, f"RESULT={result}")]
        compile = [clang, *options, "-c", "-xc", "-", "-o", object_file]
        subprocess.run(compile, input=DRIVER.encode(), check=True)
        usual = "-driver -subsystem:native -entry:DriverEntry -nodefaultlib -guard:cf -debug"
        subprocess.run([linker, *usual.split(), *link, object_file, f"-out:{target}"], check=True)
        return target

    return build
