"""Checks of everything that is chosen by name."""

from collections.abc import Iterator

from pydantic import ValidationError
from tabench import InputError, format_spec

from tabench_conformance.check import Failure, named_checks
from tabench_conformance.selection import KINDS
from tabench_conformance.subjects import PluginSubject, own_class


def loads(subject: PluginSubject) -> Iterator[Failure]:
    """The name stands for one class of the right base."""
    with subject.step("being imported"):
        try:
            own_class(subject.group, subject.name, subject.target.distribution)
        except InputError as error:
            yield Failure(
                f"the name to stand for one complete {subject.target.kind} class",
                error.cause,
                "Point the entry point at a class that imports and has every abstract method, "
                "under a name that no other distribution uses. Then install it again.",
            )


def factors(subject: PluginSubject) -> Iterator[Failure]:
    """Factors are frozen and described, and their values pass through text unchanged."""
    cls = subject.cls
    if not cls.model_config.get("frozen") or cls.model_config.get("extra") != "forbid":
        yield Failure(
            "a frozen class that refuses unknown factors",
            f"frozen={cls.model_config.get('frozen')}, extra={cls.model_config.get('extra')!r}",
            "Leave `frozen` and `extra` out of model_config; keep state in local variables.",
        )
    for name, spec in cls.factors.items():
        if not spec.description:
            yield Failure(
                "a description of every factor",
                f"'{name}' has none",
                "Give it Field(default=..., description=...), or make it a ClassVar.",
            )
    plugin = subject.plugin
    values = plugin.model_dump(mode="json", include=set(cls.factors), warnings=False)
    try:
        cls.model_validate({name: getattr(plugin, name) for name in cls.model_fields})
    except ValidationError as error:
        for problem in error.errors():
            yield Failure(
                "defaults that meet their own constraints",
                f"{'.'.join(map(str, problem['loc']))}={problem['input']!r}: {problem['msg']}",
                "Change the default or the constraint.",
            )
        return
    text = format_spec(subject.name, values)
    again = type(subject).load(text).model_dump(mode="json", include=set(cls.factors))
    if again != values:
        yield Failure(
            f"'{text}' to give these same factors",
            f"it gives '{format_spec(subject.name, again)}'",
            "Make each validator leave a valid value as it is, so that a manifest repeats its run.",
        )


CHECKS = [check for kind in KINDS.values() for check in named_checks(kind, loads, factors)]
