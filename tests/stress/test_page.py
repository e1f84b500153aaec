import shutil
from html import escape

import numpy as np
import pandas as pd
import pytest

import gwsolve as gw

NAME = "</text></svg><script>document.title='owned'</script> $x^$ 年齢"
LEVEL = "<img src=x onerror=\"document.title='owned'\"> $\\bad$"


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({NAME: rng.random(2000), "<b>": rng.choice([LEVEL, "&amp;", "c"], 2000)})
    losses = rng.random(2000) + (frame[NAME] > 0.7) * (frame["<b>"] == LEVEL)
    return gw.stress_test(losses, frame, loss_name="<i>$loss")


@pytest.mark.parametrize("width", [1200, 380])
def test_the_page_in_a_browser(result, tmp_path, width):
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no browser")
    result.to_html(tmp_path / "page.html")
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(
            viewport={"width": width, "height": 800}
        )
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto((tmp_path / "page.html").as_uri())
        assert events == [page.url]
        assert page.title() == "Stress test"
        assert page.locator("script, img, b, i").count() == 0
        assert page.inner_text("h1") == result.finding
        assert page.locator("#regions code").first.inner_text() == result.regions[0].description
        assert page.locator("#heaviest td", has_text=LEVEL).count() == 10
        assert page.locator("svg text", has_text=NAME).count() == 1
        assert [picture.bounding_box()["width"] > 300 for picture in page.locator("svg").all()] == [
            True
        ] * 2
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_notebook_shows_the_same_page(result):
    assert escape(result.to_html()) in result._repr_html_()


def test_plot(result):
    curves, scatter, _ = result.plot().axes
    assert [line.get_ydata()[0] for line in curves.lines] == pytest.approx([result.mean_loss] * 4)
    assert {scatter.get_xlabel(), scatter.get_ylabel()} == {NAME, "<b>"}
