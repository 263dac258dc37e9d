"""`pytest --tabench NAME`. Every pytest run imports this module, and without the option no more."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the option, and the setting of the same meaning."""
    text = "a TABenchmark plugin or distribution to validate"
    parser.getgroup("tabench").addoption(
        "--tabench", action="append", default=[], metavar="NAME", help=f"{text}; may be repeated"
    )
    parser.addini("tabench", f"each word is {text}", type="args")


def pytest_configure(config: pytest.Config) -> None:
    """Add the tests, if any were asked for."""
    if names := config.getoption("tabench") or config.getini("tabench"):
        from tabench_conformance.pytest_items import Validation

        config.pluginmanager.register(Validation(names))
