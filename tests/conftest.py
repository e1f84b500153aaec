import os

import hypothesis

# Without this, scikit-learn skips one of its estimator checks.
os.environ.setdefault("SCIPY_ARRAY_API", "1")
# With a worker a core, their OpenMP and BLAS threads would spin in each other's way for minutes.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    phases=[hypothesis.Phase.generate],
    deadline=None,
    database=None,
    max_examples=25,
)
hypothesis.settings.load_profile("seeded")


def pytest_sessionfinish(session):
    """Optional extras may be missing for a user, never in CI."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which CI does not allow.")
        session.exitstatus = 1
