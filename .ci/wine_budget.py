"""A pytest plugin that fits the tests under Wine, where all take over 15 minutes, into CI's time.

Those in ALWAYS run first. Given a Unix time in WINE_DEADLINE, those in SLOWEST are skipped, and so
are the others once it has passed. Without that variable every test runs.
"""

import os
import time

import pytest

# The main job, and what depends most on Windows: paths, consoles, locks and processes.
ALWAYS = (
    "tests/core/",
    "tests/duckdb/",
    "tests/end-to-end/test_windows_habits.py",
    "tests/guard/test_hook.py",
    "tests/guard/test_install.py",
    "tests/guard/test_writes.py",
    "tests/mcp/test_server.py",
    "tests/scan/test_cases.py",
    "tests/scan/test_command.py",
    "tests/source/",
)
SLOWEST = (
    "tests/analysis/test_drivers.py",
    "tests/analysis/test_modes.py",
    "tests/analysis/test_workers.py",
    "tests/automation/test_schedule.py",
    "tests/automation/test_webhooks.py",
    "tests/corpus/test_canonical.py",
    "tests/corpus/test_knowledge_graph.py",
    "tests/corpus/test_lifecycle.py",
    "tests/corpus/test_limits.py",
    "tests/corpus/test_planner.py",
    "tests/corpus/test_search.py",
    "tests/corpus/test_validate.py",
    "tests/evidence/test_memory.py",
    "tests/evidence/test_search.py",
    "tests/fuzz/test_campaign.py",
    "tests/goals/test_features.py",
    "tests/goals/test_goal.py",
    "tests/models/",
    "tests/policy/test_evidence_rules.py",
    "tests/root-cause/test_workers.py",
)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: item.nodeid.startswith(SLOWEST) - item.nodeid.startswith(ALWAYS))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    deadline = os.environ.get("WINE_DEADLINE")
    if not deadline or item.nodeid.startswith(ALWAYS):
        return
    if item.nodeid.startswith(SLOWEST) or time.time() > float(deadline):
        pytest.skip("CI has no time for it: `.ci/windows` alone runs every test")
