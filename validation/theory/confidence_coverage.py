"""At `confidence_radius`, the best and the worst case cover the true mean at the stated level."""

import numpy as np
from scipy import stats

import gwsolve as gw
from validation.report import Report, run_alone

LEVEL, SIZES = 0.95, (30, 1000)
SOURCES = {
    "normal": stats.norm(),
    "exponential": stats.expon(),
    "0/1 at 10%": stats.bernoulli(0.1),
    "log-normal": stats.lognorm(1),
}
RULES = {"KL": gw.KL(), "χ²": gw.ChiSquare(), "power 0": gw.CressieRead(0)}
#: A share of the runs is taken to be the level if it is within this many standard errors.
STANDARD_ERRORS = 3.5


def coverage(samples: np.ndarray, mean: float, rule: gw.Rule, shrink: float = 1.0) -> float:
    ball = rule.with_params(radius=shrink * gw.confidence_radius(rule, samples.shape[1], LEVEL))
    worst, best = ([one.risk for one in gw.reweight_many(sign * samples, ball)] for sign in (1, -1))
    return float(np.mean((-np.array(best) <= mean) & (mean <= np.array(worst))))


def student_coverage(samples: np.ndarray, mean: float) -> float:
    reach = stats.t.ppf((1 + LEVEL) / 2, samples.shape[1] - 1) * stats.sem(samples, axis=1)
    return float(np.mean(np.abs(samples.mean(axis=1) - mean) <= reach))


def check(report: Report) -> None:
    runs, rows = 300 if report.small else 4000, []
    allowed = STANDARD_ERRORS * np.sqrt(LEVEL * (1 - LEVEL) / runs)
    for seed, (name, source) in enumerate(SOURCES.items()):
        mean = source.mean()
        for size in SIZES:
            samples = source.rvs((runs, size), random_state=np.random.default_rng([seed, size]))
            shares = [coverage(samples, mean, rule) for rule in RULES.values()]
            rows.append((name, size, *shares, student_coverage(samples, mean)))
        report.claim(
            f"{name}, n = {size}: each rule covers within {allowed:.3f} of {LEVEL}",
            np.abs(np.array(shares) - LEVEL).max() <= allowed,
        )
        halved = coverage(samples, mean, gw.KL(), shrink=0.5)
        report.control(f"so does half the radius ({halved:.3f})", abs(halved - LEVEL) <= allowed)
    report.table(["losses", "n", *RULES, "Student's t"], rows)


if __name__ == "__main__":
    run_alone(check)
