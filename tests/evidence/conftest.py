import pytest


@pytest.fixture(autouse=True)
def alone(project):
    project.plugins = ["evidence"]


@pytest.fixture
def store(project):
    """Stores evidence or memories directly."""
    return lambda *items: project.app().storage.put(item.record() for item in items)


@pytest.fixture
def found(project):
    """One field of each record that a command lists."""

    def listed(*arguments, field="summary"):
        return [one[field] for one in project.run(*arguments, "--json").json["records"]]

    return listed
