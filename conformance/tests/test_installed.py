"""Every installed distribution of plugins passes."""

import pytest
from tabench_conformance.report import describe
from tabench_conformance.selection import select
from tabench_conformance.suite import Suite


@pytest.fixture(scope="module")
def suite():
    with Suite() as shared:
        yield shared


@pytest.mark.parametrize("name", sorted({target.distribution for target in select(None)}))
def test_distribution_passes(suite, name):
    for target in select(name):
        results = suite.check(target)
        assert not any(result.failures for result in results), describe(results)
