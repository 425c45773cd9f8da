from pathlib import Path

from playwright.sync_api import expect


def opened(bench, page):
    bench.analyze()
    path = bench.run("analyze-dashboard", "--json").json["artifacts"]["dashboard"]
    page.goto(Path(path).as_uri())
    return page


def test_from_the_ioctl_table_through_the_graph_to_the_source(driver, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    opened(driver, page).get_by_role("link", name="IOCTLs").click()
    page.locator("tr", has_text="0x80012007").get_by_role("link", name="PokeWidget").click()
    expect(page.locator("svg .node text:not(.note)")).to_have_text(["Control", "Store"])
    page.locator("svg .node", has_text="Store").click()
    expect(page.locator("svg .centre")).to_contain_text("Store")
    source = driver.project.root / "sys/handlers.c"
    link = page.get_by_role("link", name="sys/handlers.c:2")
    expect(link).to_have_attribute("href", source.as_uri())
    page.select_option("#editor", "vscode")
    expect(link).to_have_attribute(
        "href", source.as_uri().replace("file://", "vscode://file") + ":2"
    )
    page.go_back()
    expect(page.locator("svg .centre")).to_contain_text("PokeWidget")
    assert len(requests) == 1


def test_search_sorting_and_the_reader(driver, page):
    opened(driver, page).keyboard.press("/")
    page.keyboard.type("0x8001e009")
    expect(page.locator("tbody tr")).to_contain_text(["WIDGET_RESET"])
    page.fill("#search", "no such thing")
    expect(page.locator("#view")).to_have_text("Nothing matches no such thing.")
    page.get_by_role("link", name="IOCTLs").click()
    page.get_by_role("button", name="Handler").click()
    handlers = page.locator("section").first.locator("td:nth-child(5)")
    expect(handlers).to_have_text(["Control", "PokeWidget", "ReadWidget"])
    page.click("#reader")
    expect(page.locator("#tabs")).to_be_hidden()


def test_every_page_draws_and_names_stay_text(driver, page):
    markup = "</script><img src=x onerror=alert(1)><!--"
    driver.edit("sys/widget.h", 'L"Widget"', f'L"{markup}"')
    opened(driver, page)
    for title in page.locator("#tabs a").all_inner_texts():
        page.locator("#tabs").get_by_role("link", name=title).click()
        expect(page.locator("#tabs [aria-current]")).to_have_text(title)
        expect(page.locator("#view h2").first).to_be_visible()
    page.fill("#search", "onerror")
    expect(page.locator("#view")).to_contain_text(markup)
    assert page.locator("img").count() == 0


def test_stale_rows_are_marked(driver, page):
    opened(driver, page)
    expect(page.locator("#stale")).to_be_hidden()
    driver.edit("sys/handlers.c", "Table", "Other")
    assert "Stale: sys/handlers.c" in driver.run("analyze-dashboard").out
    page.reload()
    expect(page.locator("#stale")).to_contain_text("1 file changed")
    expect(page.locator("tr", has_text="stale").first).to_contain_text("handlers.c")
