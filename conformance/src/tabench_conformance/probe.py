"""Imports a distribution's modules in a new process, and prints what that took as its last line."""

import json
import os
import sys
import time
from contextlib import suppress
from importlib import import_module


def _import(modules: list[str]) -> None:
    for module in modules:
        with suppress(Exception, SystemExit):  # The check `entry-points` reports it.
            import_module(module)


if __name__ == "__main__":
    hook_modules, other_modules = json.loads(sys.argv[1])
    before = set(sys.modules)
    _import(hook_modules)
    by_hooks = sorted(set(sys.modules) - before)
    _import(other_modules)
    report = json.dumps({"by_hooks": by_hooks, "seconds": time.process_time()})
    print(f"\n{report}", end="", flush=True)
    os._exit(0)  # Nothing may print after the report.
