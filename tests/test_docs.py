"""Every Python example in the README and the docs runs, page by page, and so does each script."""

import re
import runpy
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page for folder in (".", "docs", "examples") for page in sorted((ROOT / folder).glob("*.md"))
]
SCRIPTS = sorted((ROOT / "examples").glob("*.py"))
EXAMPLES = {
    page.relative_to(ROOT).as_posix(): re.findall(
        r"```python\n(.*?)```", page.read_text("utf-8"), re.S
    )
    for page in PAGES
}


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(EXAMPLES[page])
    for extra in ("torch", "distributed"):
        if re.search(f"^(import|from) {extra}", code, re.M):
            pytest.importorskip(extra)
    exec(compile(code, page, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_each_script_draws_its_picture_in_the_gallery(script, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", [script.name])
    (tmp_path / "pictures").mkdir()
    plt.switch_backend("agg")
    runpy.run_path(shutil.copy(script, tmp_path), run_name="__main__")
    plt.close("all")
    (picture,) = (tmp_path / "pictures").iterdir()
    assert plt.imread(picture).std() > 0
    assert f"(pictures/{picture.name})" in (script.parent / "README.md").read_text("utf-8")
