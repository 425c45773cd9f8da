from functools import partial

import psycopg
import pytest

from kernforge import KernforgeError
from kernforge.storage import Query, Record
from kernforge.testing.storage import StorageContract
from kernforge_postgres.database import transaction
from kernforge_postgres.store import PostgresStore


class TestContract(StorageContract):
    @pytest.fixture
    def open_storage(self, url):
        return partial(PostgresStore, url, "driver")


@pytest.fixture
def team(project, url):
    project.plugins = ["postgres", "evidence"]
    project.run("trust")
    project.run("config", "set", "--workspace", "postgres.url", url)
    project.run("config", "set", "--workspace", "postgres.project", "driver")
    project.run("evidence", "add", "풀 누수 before")
    return project


def summaries(project):
    return sorted(
        each["summary"] for each in project.run("evidence", "search", "--json").json["records"]
    )


def test_projects_on_one_server_stay_apart(url):
    PostgresStore(url, "a").put([Record("notes", "1", {})])
    other = PostgresStore(url, "b")
    assert (other.collections(), other.delete("notes", ["1"])) == ([], 0)


def test_text_that_postgresql_cannot_hold_survives_in_the_data(url):
    store, odd = PostgresStore(url, "a"), "É\0\udc80"
    store.put([Record("notes", "1", {"odd": odd}, (odd,), odd)])
    assert store.find(Query("notes", labels=(odd,), words=("é",)))[0].data == {"odd": odd}


def test_a_newer_format_is_refused(url):
    PostgresStore(url, "a").collections()
    with psycopg.connect(url) as connection:
        connection.execute("UPDATE kernforge_format SET version = 2")
    with pytest.raises(KernforgeError, match="newer Kernforge"):
        PostgresStore(url, "a").put([Record("notes", "1", {})])


def test_a_bad_url_is_named_without_its_password():
    with pytest.raises(KernforgeError, match=r"postgres\.url") as caught:
        PostgresStore("postgres//me:hunter2@host", "a").collections()
    assert "hunter2" not in str(caught.value)


def test_migration_goes_both_ways_and_keeps_everything(team, url, promised):
    before = team.app().storage.find(Query("evidence"))
    moved = team.run("storage", "migrate", "postgres", "--json").json
    assert promised("storage migrate", moved)["copied"] == 1
    assert PostgresStore(url, "driver").find(Query("evidence")) == before
    assert "already uses" in team.run("storage", "migrate", "postgres").err
    team.plugins = ["evidence"]  # the setting brings its storage along
    team.run("evidence", "add", "shared")
    team.app().personal_storage.put([Record("private", "1", {})])
    assert PostgresStore(url, "driver").collections() == ["evidence"]
    assert team.run("storage", "migrate", "duckdb", "--json").json["copied"] == 1
    PostgresStore(url, "driver").delete("evidence", [before[0].id])
    assert summaries(team) == ["shared", "풀 누수 before"]


@pytest.mark.parametrize(("prefer", "owner"), [("current", "mine"), ("target", "theirs")])
def test_migration_overwrites_nothing_unasked(team, url, prefer, owner):
    shared = PostgresStore(url, "driver")
    shared.put([Record("notes", "1", {"owner": "theirs"})])
    team.app().storage.put([Record("notes", "1", {"owner": "mine"})])
    assert "--prefer" in team.run("storage", "migrate", "postgres").err
    assert shared.collections() == ["notes"]
    assert team.run("storage", "migrate", "postgres", "--prefer", prefer).status == 0
    assert shared.get("notes", "1").data == {"owner": owner}


def test_a_server_that_goes_away_gives_a_clear_error_and_loses_nothing(team, server, url):
    server.crash()
    refused = team.run("storage", "migrate", "postgres")
    server.start()
    assert (refused.status, summaries(team)) == (2, ["풀 누수 before"])
    team.run("storage", "migrate", "postgres")
    team.run("evidence", "add", "acknowledged")
    with pytest.raises(KernforgeError, match="PostgreSQL store"), transaction(url) as connection:
        connection.execute("DELETE FROM kernforge_records")
        server.crash()
    failed = team.run("evidence", "add", "while down")
    server.start()
    assert failed.status == 2
    assert "cannot use the PostgreSQL store" in failed.err
    assert summaries(team) == ["acknowledged", "풀 누수 before"]


def test_an_untrusted_clone_cannot_name_a_server(team):
    team.run("storage", "migrate", "postgres")
    team.run("trust", "--revoke")
    assert type(team.app().storage).__name__ == "DuckStore"
