"""What a scenario card may say."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from tabench.contracts.budget import Budget
from tabench.road.network import LINK_VALUES
from tabench.road.scenario import CostConfig, Units

Label = Annotated[
    str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")
]
Amount = Annotated[float, Field(ge=0)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class LinkValues(_Strict):
    """Any of a link's numbers."""

    free_flow_time: Amount | None = None
    capacity: Amount | None = None
    alpha: Amount | None = None
    beta: Amount | None = None
    length: Amount | None = None
    toll: Amount | None = None
    preload: Amount | None = None

    def given(self) -> dict[str, float]:
        """Return the numbers that are set."""
        return {name: value for name in LINK_VALUES if (value := getattr(self, name)) is not None}


class Link(LinkValues):
    """A link of an inline network."""

    id: Label | None = None
    tail: Label = Field(alias="from")
    head: Label = Field(alias="to")


class Edit(LinkValues):
    """New numbers for the link with an id, for that between two nodes, or for all links."""

    id: Label | None = None
    tail: Label | None = Field(default=None, alias="from")
    head: Label | None = Field(default=None, alias="to")
    all: bool = False
    remove: bool = False


class Trips(_Strict):
    """One cell of an inline trip table."""

    origin: Label = Field(alias="from")
    destination: Label = Field(alias="to")
    trips: Amount


class Card(_Strict):
    """A scenario: either a base or inline links and trips, and then changes to it."""

    name: Label | None = None
    family: Label | None = None
    citation: Annotated[
        list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = []
    default_budget: Budget | None = None

    base: Annotated[str, StringConstraints(min_length=1, pattern=r"^[^\x00]*$")] | None = None
    links: list[Link] = []
    link_defaults: LinkValues = Field(default_factory=LinkValues)
    trips: list[Trips] = []
    centroids: list[Label] = []

    costs: CostConfig = Field(default_factory=CostConfig)
    units: Units = Field(default_factory=Units)
    demand_scale: float = Field(default=1.0, gt=0)
    edits: list[Edit] = []
