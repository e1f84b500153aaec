"""The library's own exceptions."""


class ConvergenceError(RuntimeError):
    """A solver could not bring the L1 error of the weights within ``tol``."""


class WeightsError(ValueError):
    """A user's rule gave weights that are not a distribution."""
