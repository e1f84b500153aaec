"""The site that `make docs` builds. Its root is the repository's, so links work in both."""

from typing import Any

import gwsolve

# autodoc sees only the names that are already loaded.
vars(gwsolve).update({name: getattr(gwsolve, name) for name in gwsolve.__all__})

project, author, release = "gwsolve", "the gwsolve developers", gwsolve.__version__
project_copyright = author
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]

root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/site/*.rst", "examples/*.md"]
myst_heading_anchors = 3

#: A name in single backticks is a link to that object.
default_role = "py:obj"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_inherit_docstrings = False
autodoc_mock_imports = ["distributed", "torch"]
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"gwsolve {release}"
html_extra_path = ["index.html"]

#: The sidebar. A page that is missing here fails the build.
SIDEBAR = {
    "Using it": """examples/README docs/rules docs/api docs/stress docs/cli docs/training
        docs/pytorch docs/robust docs/batches docs/backend docs/scaling""",
    "Reference": "docs/site/*",
    "Evidence": "docs/methods docs/benchmarks docs/theory docs/paper docs/data",
    "Project": "CONTRIBUTING CHANGELOG",
}


def add_sidebar(app: Any, page: str, source: list[str]) -> None:
    """Added here, because a repository host would show the directives as code."""
    if page == root_doc:
        for caption, pages in SIDEBAR.items():
            options = [":hidden:", ":glob:", f":caption: {caption}"]
            source[0] += "\n".join(["", "```{toctree}", *options, *pages.split(), "```", ""])


def skip_generated(app: Any, kind: str, name: str, *_: Any) -> bool | None:
    """scikit-learn adds these methods to every estimator, and documents them itself."""
    return True if name.startswith("set_") and name.endswith("_request") else None


def require_every_name(app: Any, environment: Any) -> None:
    """autodoc leaves out, without a warning, whatever it cannot see or has no docstring."""
    described = environment.domains["py"].objects
    if missing := [name for name in gwsolve.__all__ if f"gwsolve.{name}" not in described]:
        raise RuntimeError(f"the reference lacks {', '.join(missing)}")


def setup(app: Any) -> None:
    app.connect("env-check-consistency", require_every_name)
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-skip-member", skip_generated)
