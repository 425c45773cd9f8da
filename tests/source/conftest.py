import pytest

from kernforge_source.cache import Cache
from kernforge_source.loading import load_program


@pytest.fixture
def load(project):
    """Writes files into the workspace, and gives the linked program."""
    project.plugins = ["source"]

    def run(files, cached=False, **options):
        for name, content in files.items():
            project.write(name, content)
        app = project.app()
        with app.executor(1) as executor:
            return load_program(app, executor, cache=None if cached else Cache(None), **options)

    return run
