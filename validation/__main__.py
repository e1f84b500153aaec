"""Run groups of validation scripts. Exits non-zero if a claim fails, or a script checks nothing."""

import argparse
import pkgutil
from importlib import import_module

import validation
from validation.report import Report, add_options

GROUPS = [found.name for found in pkgutil.iter_modules(validation.__path__) if found.ispkg]


def main() -> None:
    parser = add_options(argparse.ArgumentParser(prog="python -m validation", description=__doc__))
    parser.add_argument("groups", nargs="*", default=["theory"], help="folders (default: theory)")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()!r}; choose from {', '.join(GROUPS)}")
    report = Report(options.small, options.out, options.data)
    for group in options.groups:
        package = import_module(f"validation.{group}")
        names = [found.name for found in pkgutil.iter_modules(package.__path__)]
        if not names:
            report.fail_empty(package.__name__)
        for name in names:
            script = import_module(f"{package.__name__}.{name}")
            print(f"\n{script.__name__}: {script.__doc__.splitlines()[0]}", flush=True)
            report.run(script.__name__, script.check)
    report.finish()


if __name__ == "__main__":
    main()
