"""``sgd_args`` and ``kmeans_args``: their checks, and the linear problem that they describe."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats, require_choice, require_count, require_number
from gwsolve.linear.newton import Design
from gwsolve.linear.penalty import Penalty
from gwsolve.linear.scaling import Scaling, by_deviation, by_median, sparing_rare_columns
from gwsolve.robust.detection.subsets import sample_of

PENALTY_OPTIONS = ("alpha", "penalty", "l1_ratio", "fit_intercept")
#: The defaults of scikit-learn's SGD models.
_ALPHA, _L1_RATIO = 1e-4, 0.15
#: Outliers must not set a column's deviation, so values are clipped at this many MADs.
_CLIPPED = 5.0
_INTERVALS = {"alpha": "[0, inf)", "l1_ratio": "[0, 1]", "epsilon": "[0, inf)"}


def model_options(given: Any, name: str, used: Collection[str], original: Any) -> dict[str, Any]:
    """The options that shape the model. Those that only steer the steps get a warning."""
    if not isinstance(given, dict | None):
        raise TypeError(f"{name} must be a dict or None, not {given!r}")
    given, known = given or {}, original().get_params()
    if unknown := [key for key in given if key not in known]:
        raise ValueError(
            f"{name} has {unknown[0]!r}, which is not a parameter of {original.__name__}"
        )
    options = {key: value for key, value in given.items() if key in used}
    for key, value in options.items():
        _check_option(key, value, f"{name}[{key!r}]")
    if idle := [key for key in given if key not in used]:
        message = f"{name} {idle} have no effect: every step is solved exactly, on all of the rows"
        warnings.warn(message, UserWarning, stacklevel=3)
    return options


def _check_option(key: str, value: Any, name: str) -> None:
    if value is None and key in ("penalty", "l1_ratio", "class_weight"):
        return
    if key in _INTERVALS:
        require_number(value, name, _INTERVALS[key])
    elif key == "penalty":
        require_choice(value, name, ("l2", "l1", "elasticnet"))
    elif key == "fit_intercept" and not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    elif key == "class_weight" and not isinstance(value, dict):
        require_choice(value, name, ("balanced",))
    elif key == "init" and isinstance(value, str):
        require_choice(value, name, ("k-means++", "random"))
    elif key == "n_init" and value != "auto":
        require_count(value, name, 1)


def linear_design(
    X: Floats,
    options: dict[str, Any],
    rng: np.random.Generator,
    *,
    usual_ridge: float = 0.0,
    strength: float = 1.0,
) -> tuple[Design, np.ndarray]:
    """The design, and which of its columns are continuous.

    A given penalty acts on the caller's coefficients, as in SGD, times ``strength``. Without one,
    ``usual_ridge`` acts on those of standardised features.
    """
    sample = X[sample_of(np.arange(len(X)), rng)]
    scaling, is_continuous = by_median(X, sample)
    lengths = _deviations(sample, scaling) if usual_ridge else np.ones(X.shape[1])
    penalty = Penalty(lengths, usual_ridge)
    if options.keys() & {"alpha", "penalty", "l1_ratio"}:
        kind, ratio = options.get("penalty", "l2"), options.get("l1_ratio")
        alpha = strength * options.get("alpha", _ALPHA) * (kind is not None)
        share = {"l1": 1.0, "elasticnet": _L1_RATIO if ratio is None else ratio}.get(kind, 0.0)
        lengths = 1 / scaling.unit if alpha else lengths
        penalty = Penalty(lengths, l2=alpha * (1 - share), l1=alpha * share)
    return Design.of(X, scaling, penalty, bool(options.get("fit_intercept", True))), is_continuous


def _deviations(sample: Floats, scaling: Scaling) -> Floats:
    """In MADs. A peaked column's MAD is so small that it would leave the slope unpenalised."""
    reach, mass = _CLIPPED * scaling.unit, np.full(len(sample), 1 / len(sample))
    clipped = np.clip(sample, scaling.centre - reach, scaling.centre + reach)
    units = sparing_rare_columns(by_deviation(clipped, mass), clipped, mass).unit
    return np.where(np.isfinite(units), units / scaling.unit, 1.0)
