"""Worst-case training in PyTorch."""

try:
    from gwsolve.torch.loss import DROLoss
    from gwsolve.torch.perturbation import wasserstein_adversary
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ImportError("gwsolve.torch needs PyTorch; run pip install torch") from error

__all__ = ["DROLoss", "wasserstein_adversary"]
