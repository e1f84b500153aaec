"""The radius at which a ball is a confidence region for the mean."""

from statistics import NormalDist

from gwsolve.arguments.arrays import require_count, require_number
from gwsolve.rules.base import Rule
from gwsolve.rules.power_divergence import PowerDivergence


def confidence_radius(rule: Rule | type[Rule], n: int, level: float = 0.95) -> float:
    """The radius at which the best and the worst case are a confidence interval for the mean.

    It is ``χ²₁(level)/n`` for `ChiSquare`, and half that for `KL` and `CressieRead` (Duchi, Glynn
    and Namkoong, 2021). The level is met as n grows, for independent, equally weighted samples of
    finite variance. On few samples or heavy tails the interval covers less often.

    Parameters
    ----------
    rule
        `KL`, `ChiSquare` or `CressieRead`: the class, or an instance, whose strength is ignored.
    n
        The number of samples.
    level
        The two-sided level. The worst case alone is an upper bound at ``(1 + level)/2``.

    Examples
    --------
    >>> from gwsolve import ChiSquare, reweight
    >>> rule = ChiSquare(radius=confidence_radius(ChiSquare, 100))
    >>> losses = [0, 1] * 50
    >>> best, worst = -reweight([-x for x in losses], rule).risk, reweight(losses, rule).risk
    >>> round(best, 3), round(worst, 3)
    (0.402, 0.598)
    """
    kind = rule if isinstance(rule, type) else type(rule)
    if not issubclass(kind, PowerDivergence):
        raise (ValueError if issubclass(kind, Rule) else TypeError)(
            f"rule must be KL, ChiSquare or CressieRead, whose balls are confidence regions, "
            f"not {kind.__name__}"
        )
    require_count(n, "n", 1)
    require_number(level, "level", "(0, 1)")
    return kind.factor * NormalDist().inv_cdf((1 - float(level)) / 2) ** 2 / (2 * int(n))
