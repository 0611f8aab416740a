"""index.html in headless Chromium."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright

from support import add_case, program

pytestmark = pytest.mark.slow

IDS = ["</script><img src=x onerror=alert(1)>", "[bold]a|b", "加法 '用例'"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def open_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium", "chromium-browser", "google-chrome"), args=QUIET
        )
        page, problems = browser.new_page(), []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.endswith("index.html") or problems.append(request.url))

        def visit(folder):
            page.goto((folder / "index.html").as_uri())
            page.wait_for_selector(".case")
            return page

        yield visit
        browser.close()
    assert problems == []


def test_filters_and_links_work_and_ids_stay_text(cli, case_file, open_page):
    files = case_file(
        *(add_case(name, "float16") for name in IDS), add_case("fine", size=8), add_case("silent", "int8")
    )
    cli("run", files, "--out", "old")
    page = open_page(
        cli(
            "run",
            files,
            "--fault",
            "drop-tail:Add:float16",
            "--fault",
            "no-output:Add:int8",
            "--baseline",
            "old",
        ).folder
    )
    shown = page.locator(".case summary .id")
    expect(page.locator("h1")).to_have_text("Gate failed")
    expect(page.locator(".cause")).to_contain_text("All 3 use the Add kernel on AI Core")
    expect(page.locator(".tile.failed")).to_contain_text("3 +3")
    page.click(".matrix a.failed")
    expect(shown).to_have_text(sorted(IDS))
    assert page.locator("img").count() == 0
    page.click(".tile.skipped")
    expect(shown).to_have_text(["silent"])
    page.click("button[type=reset]")
    expect(shown).to_have_count(5)
    page.select_option("select[name=verdict]", "pass")
    expect(shown).to_have_text(["fine"])
    page.select_option("select[name=verdict]", "")
    page.fill("input[name=q]", "加法")
    expect(page.locator(".detail")).to_contain_text("0x7b7b")
    expect(page.locator(".detail canvas")).to_be_visible()
    expect(page.locator(".command")).to_contain_text("""opsim-test replay '加法 '"'"'用例'"'"'' --out """)
    page.click("#coverage a.id >> nth=0")
    expect(page.locator("#source-0 li.failed").first).to_be_visible()
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_a_hundred_thousand_failures_fit_in_the_page(cli, case_file, open_page):
    done = cli("run", case_file(add_case("x", "float16")), "--fault", "truncating-cast")
    row, summary = done.rows["x"] | {"seconds": 0.001}, done.summary
    with (done.folder / "results.jsonl").open("w") as file:
        for index in range(100_000):
            noise = f"{hash((index, 1)) % 10**12}"
            print(
                json.dumps(row | {"id": f"case/{index}/{noise}", "message": noise + row["message"]}),
                file=file,
            )
    summary["counts"]["fail"] = 100_000
    (done.folder / "summary.json").write_text(json.dumps(summary))
    assert cli("report", done.folder).code == 0
    assert (done.folder / "index.html").stat().st_size < 15_000_000
    assert len((done.folder / "report.md").read_text()) < 65_536
    page = open_page(done.folder)
    page.fill("input[name=q]", "case/99999/")
    expect(page.locator("#shown")).to_have_text("1 of 100,000")
