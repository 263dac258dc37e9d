"""Checks of data levels, on the truths of a task's examples."""

from collections.abc import Iterator, Mapping

import numpy as np
from tabench import RngBundle, Truth

from tabench_conformance.check import Failure, named_checks
from tabench_conformance.contents import difference, parts, snapshot
from tabench_conformance.subjects import LevelSubject

SEEDS = range(5)


def versioned(subject: LevelSubject) -> Iterator[Failure]:
    """It has a version."""
    version = getattr(subject.cls, "version", None)
    if type(version) is not int or version < 1:
        yield Failure(
            "a class attribute `version` that is a whole number from 1",
            f"it is {version!r}",
            "Set `version = 1`, and raise it whenever the same truth and seed give other data.",
        )


def provides(subject: LevelSubject) -> Iterator[Failure]:
    """It returns the inputs that it declares, and leaves the truth as it was."""
    declared = getattr(subject.plugin, "provides", ())
    for name, truth in subject.truths.items():
        before = snapshot(truth, "truth")
        data = _observe(subject, name, 0)
        if not declared or set(data) != set(declared):
            yield Failure(
                f"a value for each name in provides={declared!r}, and at least one",
                f"observe() returned {tuple(data)!r}",
                "Make `provides` and the keys of the dataset agree.",
            )
        if changed := difference(before, snapshot(truth, "truth")):
            yield Failure("the truth to be left as it was", changed, "Work on a copy.")


def seeded(subject: LevelSubject) -> Iterator[Failure]:
    """The data follow from the seed, and vary with it if and only if it declares so."""
    varies = None
    for name in subject.truths:
        first, again, *others = (snapshot(_observe(subject, name, s), "data") for s in (0, *SEEDS))
        if changed := difference(first, again):
            yield Failure(
                f"the same data from the same seed on example '{name}'",
                changed,
                "Draw only from rng.stream().",
            )
            return
        varies = varies or next(filter(None, (difference(first, other) for other in others)), None)
    if bool(varies) != subject.plugin.stochastic:
        yield Failure(
            f"{'the same' if varies else 'other'} data from another seed, as "
            f"stochastic={subject.plugin.stochastic} says",
            varies or f"{len(SEEDS)} seeds gave the same data on every example",
            f"Declare stochastic={bool(varies)}"
            + ("." if varies else ", or draw from rng.stream()."),
        )


def no_leak(subject: LevelSubject) -> Iterator[Failure]:
    """The data lead to neither the truth nor the streams that would undo the noise."""
    # A draw can equal the truth by chance, so a leak is what shows under every seed.
    for name, truth in subject.truths.items():
        found = [
            set(_leaks(subject, truth, _observe(subject, name, seed), _streams(seed)))
            for seed in SEEDS
        ]
        if leaks := set.intersection(*found):
            yield Failure(
                f"data from which the truth of example '{name}' cannot be read",
                min(leaks, key=lambda leak: (len(leak), leak)),
                "Return new arrays, and no object, view or function that holds the truth or a "
                'stream. Name what is given on purpose: reveals = ("scenario.demand",)',
            )
            return


def _leaks(subject: LevelSubject, truth: Truth, data: object, rng: RngBundle) -> Iterator[str]:
    level = subject.plugin
    shown = tuple(f"truth.{path}{end}" for path in level.reveals for end in ".[")
    secrets = {
        path: part for path, part in parts(truth, "truth") if not f"{path}.".startswith(shown)
    }
    # Whole numbers in a scenario are ids and indices, which any dataset may share.
    arrays = {
        path: part
        for path, part in secrets.items()
        if isinstance(part, np.ndarray) and part.dtype.kind == "f" and part.any()
    }
    for path, part in parts(data, "data", hidden=True):
        if part is truth or part is secrets.get("truth.scenario", truth):
            yield f"{path} is the true {type(part).__name__}"
        elif isinstance(part, RngBundle | np.random.Generator | np.random.BitGenerator) or (
            isinstance(part, str) and part == rng.key
        ):
            yield f"{path} is a random stream, from which the noise can be replayed"
        elif isinstance(part, np.ndarray) and part.dtype.kind == "f":
            for place, secret in arrays.items():
                telling = level.stochastic and np.unique(secret).size > 2
                if np.shares_memory(part, secret) or (telling and np.array_equal(part, secret)):
                    yield f"{path} is {place}"


def _streams(seed: int) -> RngBundle:
    return RngBundle.from_seed(seed, 0, "observation")


def _observe(subject: LevelSubject, name: str, seed: int) -> Mapping[str, object]:
    with subject.step(f"observing example '{name}'"):
        return subject.plugin.observe(subject.truths[name], _streams(seed))


CHECKS = named_checks("level", versioned, provides, seeded, no_leak)
