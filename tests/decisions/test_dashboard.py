import http.client
import json
import os
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest

TYPED = '\n</textarea><img src=x onerror=alert(1)> {{ 7*7 }} &amp; "드라이버"\n  둘째 줄'


@pytest.fixture
def server(project):
    command = project.command("decision", "--no-open")
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        process.url = process.stdout.readline().split()[-1]
        yield process
        process.kill()


def request(url, method="GET", body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, f"{parts.path}?{parts.query}", body, named)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def latest(project):
    return project.run("decision", "show", "latest", "--json").json


@pytest.mark.limit
def test_who_is_refused(server, record, listed):
    name = record()["id"]
    origin, query = server.url.split("/?")
    delete = f"{origin}/decisions/{name}/delete"
    for path in ("/", "/export", "/style.css", "/profile", f"/decisions/{name}", "/nothing"):
        for token in ("", "token=", "token=%C3%A9", query[:-1]):
            assert request(f"{origin}{path}?{token}").status == 401
    assert request(delete, "POST", "revision=1").status == 401
    for header in (
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1"},
        {"Host": "example.invalid"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert request(server.url, **header).status == 403
        assert request(f"{delete}?{query}", "POST", "revision=1", **header).status == 403
    assert request(f"{delete}?{query}&revision=1").status == 405
    assert request(f"{delete}?{query}", "POST", "revision=x").status == 400
    assert request(f"{delete}?{query}", "POST", "revision=9").status == 409
    assert request(f"{delete}?{query}", "POST", "x" * ((1 << 20) + 1)).status == 413
    assert listed() == [name]

    assert request(f"{delete}?{query}", "POST", "revision=1", Origin=origin).status == 303
    assert listed() == []
    policy = request(server.url).getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "unsafe" not in policy and "script" not in policy


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine lists no process's sockets")
def test_it_listens_on_loopback_alone(server):
    launcher = psutil.Process(server.pid)
    sockets = [c for p in (launcher, *launcher.children()) for c in p.net_connections()]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_browse_search_and_export(server, page, record, elsewhere, folder):
    record(), record(problem="Which queue?")
    far = record(elsewhere("far"), problem="A far queue", tags=["io"])
    (folder / "records" / "decision-bad.json").write_bytes(b"{")
    asked = []
    page.on("request", lambda each: asked.append(urlsplit(each.url).netloc))
    page.goto(server.url)
    assert page.locator("tbody tr").count() == 2
    assert "decision-bad.json" in page.inner_text(".warning")
    page.get_by_label("Project").select_option(label="All projects")
    page.get_by_label("Words").fill("queue")
    page.get_by_role("button", name="Search").click()
    assert page.locator("tbody a").all_inner_texts() == ["A far queue", "Which queue?"]
    page.get_by_label("Tag").select_option("io")
    page.get_by_role("button", name="Search").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    (exported,) = json.loads(download.value.path().read_bytes())["decisions"]
    assert exported["id"] == far["id"] and "workspace" not in exported
    assert set(asked) == {urlsplit(server.url).netloc}


def test_correct_compare_delete_and_restore_by_keyboard(server, page, project, record):
    def reach(selector):
        for _ in range(40):
            if page.locator(f"{selector}:focus").count():
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    def follow(selector):
        reach(selector)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    record()
    page.goto(server.url)
    follow("tbody a")
    reach("summary")
    page.keyboard.press("Enter")
    reach("[name=reason]")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(TYPED)
    follow(".primary")
    assert page.text_content("#reason") == latest(project)["selection_reason_raw"] == TYPED
    assert page.input_value("[name=reason]") == TYPED
    assert page.locator(".compare td").all_text_contents()[2:] == ["readers dominate", TYPED]
    assert page.locator("img").count() == 0
    follow("button:text-is('Delete')")
    assert page.locator(".compare td").all_text_contents() == ["corrected", "deleted"]
    follow("button:text-is('Restore')")
    page.get_by_label("From").select_option("2")
    follow("button:text-is('Compare')")
    assert "They say the same" in page.inner_text(".compare")
    assert latest(project)["revision"] == 4


def test_a_stale_form_saves_nothing_and_keeps_the_typing(server, browser, project, record):
    record()
    page = browser.new_page()
    page.goto(server.url)
    page.click("tbody a")
    project.run("decision", "correct", "latest", "--reason", "from the terminal", "--tag", "new")
    page.click("summary")
    page.fill("[name=reason]", "from the page")
    page.click(".primary")
    assert "now at revision 2" in page.inner_text("[role=alert]")
    assert page.text_content("#reason") == "from the terminal"
    assert page.input_value("[name=reason]") == "from the page"
    page.click(".primary")
    saved = latest(project)
    assert (saved["selection_reason_raw"], saved["tags"]) == ("from the page", ["new"])
    page.close()


def test_answer_a_checkpoint_and_override_a_rule(server, page, project, record, present):
    record(problem="Locking the volume table")
    present()
    page.goto(server.url)
    page.get_by_text("Answer the checkpoint").click()
    assert "Locking the volume table" in page.inner_text("main")
    page.get_by_role("button", name="Record").click()
    assert page.locator(":checked").count() == 0
    page.get_by_role("radio", name="Push lock").check()
    page.get_by_label("Why not Spin lock?").fill("paged")
    page.get_by_label("Why this choice?").fill("readers")
    page.get_by_role("button", name="Record").click()
    assert project.app().call_tool("decision_outcome", {})["decision"]["reason"] == "readers"

    page.get_by_role("link", name="Preferences").click()
    page.get_by_label("Enabled").uncheck()
    page.get_by_label("Your note").fill('"<b>메모')
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Rebuild").click()
    assert page.get_by_label("Your note").input_value() == '"<b>메모'
    assert not project.run("decision", "profile", "--json").json["rules"][0]["enabled"]
