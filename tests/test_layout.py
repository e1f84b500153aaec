import re
from collections import Counter
from pathlib import Path

import gwsolve

SOURCES = list(Path(gwsolve.__file__).parent.rglob("*.py"))


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_modules_or_classes_share_a_name():
    assert repeated(path.name for path in SOURCES) == ["__init__.py"]
    texts = "\n".join(path.read_text(encoding="utf-8") for path in SOURCES)
    assert repeated(re.findall(r"^class (\w+)", texts, re.MULTILINE)) == []
