"""A validation run succeeds only if every script checked something, and all of it held."""

import pytest

from validation.report import Report


def sound(report):
    report.claim("a truth", True)
    report.control("a falsehood", False)


@pytest.mark.parametrize(
    ("checks", "status", "said"),
    [
        ([sound], 0, "1 claims, 0 failures"),
        ([sound, lambda report: report.claim("a falsehood", False)], 1, "1 failures"),
        ([lambda report: (sound(report), report.control("a truth", True))], 1, "1 failures"),
        ([sound, lambda report: None], 1, "1 failures"),
        ([lambda report: None], 1, "script 0 checked nothing"),
    ],
)
def test_the_verdict(checks, status, said, tmp_path, capsys):
    report = Report(small=True, out=tmp_path, data=None)
    for number, check in enumerate(checks):
        report.run(f"script {number}", check)
    with pytest.raises(SystemExit) as stop:
        report.finish()
    assert stop.value.code == status
    assert said in capsys.readouterr().out
