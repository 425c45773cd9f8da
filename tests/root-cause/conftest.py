import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def alone(project):
    project.plugins = ["root-cause"]


@pytest.fixture
def find(project):
    """Searches a workspace with a driver, a service, a game and a shop in it."""
    shutil.copytree(Path(__file__).with_name("workspace"), project.root, dirs_exist_ok=True)
    return lambda *arguments, **options: (
        project.run("find-root-cause", "--json", *arguments, **options).json
    )
