"""The library's own exception."""


class ConvergenceError(RuntimeError):
    """A solver could not bring the L1 error of the weights within ``tol``."""
