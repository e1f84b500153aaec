import shutil
from html import escape

import matplotlib.style
import numpy as np
import pandas as pd
import pytest

import gwsolve as gw
from tests.stress.problems import topics

NAME = "</text></svg><script>document.title='owned'</script> $x^$ 年齢"
LEVEL = "<img src=x onerror=\"document.title='owned'\"> $\\bad$"


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({NAME: rng.random(2000), "<b>": rng.choice([LEVEL, "&amp;", "c"], 2000)})
    losses = rng.random(2000) + (frame[NAME] > 0.7) * (frame["<b>"] == LEVEL)
    return gw.stress_test(losses, frame, groups="<b>", loss_name="<i>$loss$")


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
        assert page.locator("#method code").first.text_content() == result.regions[0].description
        assert page.locator("#heaviest td", has_text=LEVEL).count() == 10
        assert page.locator("#regions h3", has_text=NAME).count() == 1
        assert page.locator("#groups td", has_text=LEVEL).count() == 1
        assert page.locator("svg text", has_text="<i>$loss$").count() == 1
        assert page.locator("svg").bounding_box()["width"] > 300
        assert "effective sample" not in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_notebook_shows_the_same_page(result):
    assert escape(result.to_html()) in result._repr_html_()


def test_the_users_style_changes_nothing(result):
    page = result.to_html()
    with matplotlib.style.context("dark_background"), matplotlib.rc_context({"text.usetex": True}):
        assert result.to_html() == page
        assert result.plot().get_facecolor() == (1, 1, 1, 1)


def test_plot(result):
    curve, changes = result.plot().axes
    assert curve.lines[0].get_ydata()[[0, 50]] == pytest.approx([result.mean_loss, result.risk()])
    shares = [getattr(change, name) for name in ("before", "after") for change in result.changes]
    assert [bar.get_width() for bar in changes.patches] == pytest.approx(shares)


def test_texts_targets_and_predictions_stay_text():
    topic, _, texts = topics(1000)
    y = np.where(np.arange(1000) % 2, "<i>", "<b>")
    guess = np.where(topic == 3, "<b>", y)
    page = gw.audit(y, guess, text=[f"{text} {LEVEL}" for text in texts], metric="error").to_html()
    assert "refund" in page
    assert not any(tag in page for tag in ("<img", "<i>", "<b>"))
