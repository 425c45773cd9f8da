import os
import re
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kernforge.testing import require_program

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

MEMORY_BYTES, CPU_SECONDS = 1 << 30, 60
# Children inherit the memory cap, and Chromium and sanitizers reserve far more than they use.
RESERVING_FIXTURES = {"browser", "native"}
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "million": 10**6}
# Objects whose keys are data, not field names.
KEYED_BY_DATA = {"counterexample", "collections", "attributes", "hidden", "problems"}
MORE_FIELDS = Path(__file__).parent / "end-to-end/compatibility/more-fields.txt"


def pytest_configure(config):
    config.addinivalue_line("markers", "limit: tries a row of docs/limits.md, under the caps")


def pytest_itemcollected(item):
    if item.path.name == "test_limits.py":
        item.add_marker("limit")


@pytest.fixture(autouse=True)
def capped(request):
    """On Linux, a test of a limit fails if it takes too much memory or CPU time."""
    if sys.platform != "linux" or not request.node.get_closest_marker("limit"):
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if RESERVING_FIXTURES.isdisjoint(request.fixturenames):
        used = int(re.search(rb"VmData:\s*(\d+)", Path("/proc/self/status").read_bytes())[1]) << 10
        if soft == resource.RLIM_INFINITY or used + MEMORY_BYTES < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (used + MEMORY_BYTES, hard))
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"over {CPU_SECONDS} s of CPU"))
    timer = signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS, CPU_SECONDS)
    yield
    signal.setitimer(signal.ITIMER_PROF, *timer)
    signal.signal(signal.SIGPROF, handler)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


@pytest.fixture(scope="session")
def limits():
    """Gives the figures in the row of docs/limits.md that starts with some words."""
    text = (Path(__file__).parents[1] / "docs/limits.md").read_text("utf-8")

    def figures(row):
        [cell] = re.findall(rf"^\| {re.escape(row)}[^|]*\| ([^|]*)\|", text, re.MULTILINE)
        found = re.findall(r"(\d[\d,]*\d|\d)(?: (.iB|million))?", cell)
        return [int(number.replace(",", "")) * UNITS[unit] for number, unit in found]

    return figures


def fields(value, path):
    if isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")
    elif isinstance(value, dict) and path.rpartition(".")[2] not in KEYED_BY_DATA:
        for key in filter(str.isidentifier, value):
            yield f"{path}.{key}"
            yield from fields(value[key], f"{path}.{key}")


@pytest.fixture
def json_fields():
    """Names each field of a command's answer, as the compatibility test records it."""
    return lambda command, answer: set(fields(answer, f"json {command} "))


@pytest.fixture
def promised(json_fields):
    """Gives a command's answer back, and fails if it lacks a field that a release had."""

    def check(command, answer):
        offered = json_fields(command, answer)
        recorded = set(MORE_FIELDS.read_text("utf-8").splitlines())
        if os.environ.get("RECORD") == "surface":
            recorded |= offered
            MORE_FIELDS.write_bytes("".join(f"{line}\n" for line in sorted(recorded)).encode())
        own = {line for line in recorded if line.startswith(f"json {command} .")}
        assert own, f"record the fields of {command}"
        assert sorted(own - offered) == []
        return answer

    return check


@pytest.fixture
def browser():
    """One for each test: while Playwright runs, nothing else in its thread can use asyncio."""
    names = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    program = os.environ.get("CHROMIUM") or require_program(*names)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A Chromium tab that fails the test on any script or content-policy error."""
    tab = browser.new_page(viewport={"width": 1400, "height": 900})
    errors = []
    tab.on("pageerror", errors.append)
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield tab
    tab.close()
    assert not errors
