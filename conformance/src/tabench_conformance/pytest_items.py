"""One pytest test for each plugin or distribution."""

from collections.abc import Generator
from pathlib import Path
from statistics import mode
from typing import Any

import pytest
from tabench import InputError

from tabench_conformance.report import describe
from tabench_conformance.selection import Target, select
from tabench_conformance.suite import Suite


class Validation:
    """The pytest hooks of a run that has names to validate."""

    def __init__(self, names: list[str]) -> None:
        try:
            self._targets = {f"{t.kind}-{t.name}": t for name in names for t in select(name)}
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        self._suite = Suite()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Add the tests to those of the session."""
        report = yield
        if isinstance(collector, pytest.Session):
            for name, target in self._targets.items():
                report.result.append(
                    _Item.from_parent(
                        collector,
                        name=name,
                        nodeid=f"tabench::{name}",
                        target=target,
                        suite=self._suite,
                    )
                )
        return report

    def pytest_unconfigure(self) -> None:
        """End the worker."""
        self._suite.close()


class _Item(pytest.Item):
    def __init__(self, *, target: Target, suite: Suite, **others: Any) -> None:
        super().__init__(**others)
        self._target, self._suite = target, suite

    def runtest(self) -> None:
        results = self._suite.check(self._target)
        if any(result.failures for result in results):
            pytest.fail(describe(results), pytrace=False)
        # A plugin that could only be looked at, and not run, must not seem to have passed.
        reasons = [result.reason for result in results if result.status == "skipped"]
        if len(reasons) > len(results) / 2:
            pytest.skip(f"{self.name}: {mode(reasons)}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
