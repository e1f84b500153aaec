"""Print the dependencies and the test extra, each pinned to its lower bound.

Exact pins make the installer fail where a bound cannot be met, and not pick a later version.
"""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["test"]:
    print(requirement.replace(">=", "==", 1))
