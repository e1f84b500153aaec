"""Run groups of validation scripts. Exits non-zero if any claim fails."""

import argparse
import pkgutil
from importlib import import_module

from validation.report import Report, add_options


def main() -> None:
    parser = add_options(argparse.ArgumentParser(prog="python -m validation", description=__doc__))
    parser.add_argument("groups", nargs="*", default=["theory"], help="folders (default: theory)")
    options = parser.parse_args()
    report = Report(options.small, options.out, options.data)
    for group in options.groups:
        package = import_module(f"validation.{group}")
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            script = import_module(found.name)
            print(f"\n{found.name}: {script.__doc__.splitlines()[0]}", flush=True)
            script.check(report)
    print(f"\n{report.failures} failures. The plots are in {report.out}.")
    raise SystemExit(bool(report.failures))


if __name__ == "__main__":
    main()
