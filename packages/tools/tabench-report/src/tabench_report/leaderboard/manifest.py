"""The fields that a submission and each of its manifests must have."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from tabench import Budget, Capabilities, InputError

Name = Annotated[str, Field(min_length=1, max_length=300)]
Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0, lt=2**63)]


class Submission(BaseModel):
    """The contents of submission.yaml."""

    model_config = ConfigDict(extra="forbid")

    submitter: Name
    description: str = Field(min_length=1, max_length=2000)
    suite: Name | None = None


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, protected_namespaces=())


class _Scenario(_Strict):
    name: Name
    hash: str = Field(pattern="^[0-9a-f]{64}$")
    family: str | None
    source: Name | None


class _Plugin(_Strict):
    name: Name
    factors: dict[str, Any]


class _Level(_Plugin):
    version: int


class _Limits(_Strict):
    iterations: int | None
    sp_calls: float | None
    engine_evals: int | None
    seconds: float | None
    target_gap: float | None


class _Code(_Strict):
    model: Name
    harness: Name


class _Card(_Strict):
    families: list[str]
    split: str
    seconds: Amount | None
    sp_calls: Amount | None


class _Declaration(_Strict):
    paradigm: str
    also_solves: list[str]
    deterministic: bool
    inputs: list[str]
    outputs: list[str]
    seedable: bool
    trained_on: _Card | None


class _Engine(_Strict):
    name: Name
    version: Name
    pinned: bool


class _Hardware(_Strict):
    system: str
    machine: str
    cpu: str
    cores: int


class _Result(_Strict):
    run: Name
    scenario: str
    scenario_hash: str
    task: str
    levels: str
    model: Name
    macrorep: int
    track: str
    contest: str
    ranking: str
    budget: _Limits
    seed: int
    threads: int
    warm_start: str | None
    common_random_numbers: bool
    seedable: bool
    training_seconds: Amount | None
    training_sp_calls: Amount | None
    status: Literal["ok", "failed", "timeout"]
    stop: str | None
    iterations: Count | None
    sp_calls: Amount | None
    engine_evals: Count | None
    wall_seconds: Amount | None
    declared: list[str]
    unmeasured: list[str]
    unenforced: list[str]
    honest: bool | None
    post_evaluation: dict[str, float | None] | None
    evidence: str | None
    reason: str | None
    metrics: dict[str, float | None]


class Manifest(_Strict):
    """Every field is required, even where it may be null. Others are ignored."""

    format_version: Literal[1]
    scenario: _Scenario
    task: _Plugin
    levels: list[_Level]
    model: _Plugin
    budget: _Limits
    seed: Count
    macrorep: Count
    threads: int = Field(ge=1, lt=2**20)
    warm_start: str | None
    common_random_numbers: bool
    post_evaluations: Count
    code: _Code
    capabilities: _Declaration
    ranking: str
    scoring: dict[str, Any]
    streams: dict[str, str] = Field(min_length=1)
    citations: list[str] = Field(max_length=100)
    engine: _Engine | None
    python: Name
    packages: dict[str, str] = Field(min_length=1)
    hardware: _Hardware
    calibration_seconds: float = Field(gt=0)
    git_commit: str | None
    finished: Name
    result: _Result
    files: dict[str, Count]

    def limits(self) -> Budget:
        """Return the budget."""
        return Budget(**self.budget.model_dump())

    def declared(self) -> Capabilities:
        """Return the declaration. Fingerprints are not stored, so whole families count as seen."""
        card = self.capabilities.trained_on
        seen = card and card.model_dump(exclude={"split"})
        return Capabilities.model_validate(self.capabilities.model_dump() | {"trained_on": seen})


def read_manifest(run: Path) -> Manifest:
    """Return a run's manifest, or raise `InputError` that names the fields at fault."""
    try:
        manifest = Manifest.model_validate_json((run / "manifest.json").read_bytes())
        manifest.limits()
    except FileNotFoundError as error:
        raise InputError("it has no manifest.json.") from error
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'the file'} "
            + ("is missing" if fault["type"] == "missing" else f"is invalid ({fault['msg']})")
            for fault in error.errors()[:5]
        ]
        raise InputError(f"its manifest is incomplete: {'; '.join(faults)}.") from error
    return manifest
