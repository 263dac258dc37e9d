"""Rules for every test: loopback only, a cache of their own, and in CI no needless skips."""

import os
import re
import runpy
from pathlib import Path

import pytest

from scripts.members import CACHE

pytest_plugins = ["pytester"]

LOOPBACK = Path(__file__).parent / "tests" / "loopback"
SLOW_SECONDS = 1.0

runpy.run_path(str(LOOPBACK / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(LOOPBACK), os.getenv("PYTHONPATH")]))
os.environ["TABENCH_CACHE"] = str(CACHE)
os.environ["no_proxy"] = "*"  # A proxy on loopback would reach everything.


def pytest_addoption(parser):
    parser.addoption(
        "--may-skip",
        metavar="REGEX",
        help="Fail each skipped test whose reason does not match this.",
    )
    parser.addoption(
        "--omit-slow",
        action="store_true",
        help=f"Leave out the tests that last passed in over {SLOW_SECONDS} s.",
    )


def pytest_configure(config):
    # Workers of pytest-xdist send their reports to the main process.
    if hasattr(config, "cache") and not hasattr(config, "workerinput"):
        config.pluginmanager.register(SlowTests(config))
    if config.option.may_skip is not None:
        config.pluginmanager.register(NoNeedlessSkips(config.option.may_skip))


class NoNeedlessSkips:
    def __init__(self, allowed):
        self.allowed = re.compile(allowed, re.IGNORECASE)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        return self._judged((yield))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self):
        return self._judged((yield))

    def _judged(self, report):
        if report.skipped and not hasattr(report, "wasxfail"):
            reason = report.longrepr[2]
            if not self.allowed.search(reason):
                report.outcome = "failed"
                report.longrepr = f"This run has all data and every pip engine. {reason}"
        return report


class SlowTests:
    def __init__(self, config):
        self.config = config
        self.slow = []

    def pytest_collection_modifyitems(self, items):
        if self.config.option.omit_slow:
            slow = set(self.config.cache.get("tabench/slow", []))
            self.config.hook.pytest_deselected(items=[i for i in items if i.nodeid in slow])
            items[:] = [item for item in items if item.nodeid not in slow]

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed and report.duration > SLOW_SECONDS:
            self.slow.append(report.nodeid)

    def pytest_sessionfinish(self):
        if not self.config.option.omit_slow:
            self.config.cache.set("tabench/slow", self.slow)
