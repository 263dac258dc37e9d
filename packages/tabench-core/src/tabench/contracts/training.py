"""What a model was trained on, what that cost, and which scenarios it may therefore not run."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tabench.contracts.scenario import BaseScenario
from tabench.fingerprints import Fingerprint, fingerprint
from tabench.hashing import content_hash

Split = Literal["unseen_families", "unseen_topologies", "unseen_demands"]

SAME = 1e-6  # Sketches that differ by less than this share are of the same instance.


class TrainingCard(BaseModel):
    """A model's training data. A bare list of names is a card with only `families`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    families: tuple[str, ...] = ()  # A scenario's name or hash will also do.
    fingerprints: tuple[Fingerprint, ...] = ()  # One for each training instance.
    split: Split = "unseen_families"  # What must be new about a test scenario.
    seconds: float | None = Field(default=None, ge=0)  # Making the data included.
    sp_calls: float | None = Field(default=None, ge=0)

    @classmethod
    def of(cls, scenarios: Iterable[BaseScenario], **fields: Any) -> Self:
        """Return the card of a model that was trained on these scenarios."""
        seen = [(_family(scenario), fingerprint(scenario)) for scenario in scenarios]
        families = tuple(sorted({family for family, _ in seen}))
        return cls(families=families, fingerprints=tuple(mark for _, mark in seen), **fields)

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, given: object) -> object:
        return {"families": given} if isinstance(given, list | tuple) else given

    @model_validator(mode="after")
    def _split_can_be_checked(self) -> Self:
        if self.split != "unseen_families" and not self.fingerprints:
            raise ValueError(f"the split {self.split} needs fingerprints; use TrainingCard.of")
        return self

    def overlap(self, scenario: BaseScenario) -> str | None:
        """Say why the scenario is no fair test of the model, or return None if it is."""
        mark = fingerprint(scenario)
        sketches = [seen.sketch for seen in self.fingerprints if seen.topology == mark.topology]
        if any(_same(sketch, mark.sketch) for sketch in sketches):
            return "it was trained on this scenario: the same network and demand."
        if sketches and self.split != "unseen_demands":
            return "it was trained on this network, and declares no split of unseen demands."
        if self.split == "unseen_families":
            names = (_family(scenario), scenario.name, scenario.hash, *scenario.info.ancestors)
            for family in self.families:
                if family.casefold() in map(str.casefold, names):
                    return f"it was trained on this scenario's family ({family})."
        return None

    def summary(self) -> dict[str, object]:
        """Return the card with a count and a hash in place of its fingerprints."""
        return self.model_dump(mode="json", exclude={"fingerprints"}) | {
            "instances": len(self.fingerprints),
            "hash": content_hash("training-data/1", self.fingerprints),
        }


def _family(scenario: BaseScenario) -> str:
    """Return the declared family, or else the hash of the scenario's first ancestor, or its own."""
    info = scenario.info
    return info.family or (info.ancestors[1] if info.ancestors else scenario.hash)


def _same(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return len(first) == len(second) and all(
        math.isclose(a, b, rel_tol=SAME) for a, b in zip(first, second, strict=True)
    )
