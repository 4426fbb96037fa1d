import shutil

import pytest
from playwright.sync_api import sync_playwright

from reflection_graph import Report
from tests.scripts import loop

pytestmark = pytest.mark.external

HOSTILE = "<script>document.title='owned'</script><img src=x> " + "w" * 300


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def test_run_page_shows_diffs_and_model_text_stays_text(browser):
    result, _, _ = loop(
        [f"old {HOSTILE}", f"new {HOSTILE}"], [HOSTILE, "APPROVE"], {"task": HOSTILE}
    )
    colours = set()
    for scheme in ("light", "dark"):
        page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme=scheme)
        page.set_content(Report(result).html())
        assert page.inner_text("#draft") == result["draft"]
        assert (page.inner_text("del").strip(), page.inner_text("ins").strip()) == ("old", "new")
        assert page.locator("script, img, link").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
    page.set_content(Report(result)._repr_html_())
    assert page.frame_locator("iframe").locator("#draft").inner_text() == result["draft"]


def test_eval_page_has_table_and_plot(browser, stub, shell_process, folder):
    (folder / "suite.jsonl").write_text('{"task": "t", "checks": ["max-words=9"]}')
    # Playwright runs an event loop in this thread, so the command could not start its own here.
    done = shell_process("eval", "suite.jsonl", "--report", "eval.html")
    assert "False approvals" in done.stdout
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((folder / "eval.html").as_uri())
    assert page.locator("polyline").count() == page.locator("th[scope=col]").count() - 1 == 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
