"""How much work a run may do."""

from pydantic import BaseModel, ConfigDict, Field


class Budget(BaseModel):
    """Limits on work. A run stops at the first that it meets; `None` is no limit."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    iterations: int | None = Field(default=None, gt=0)
    sp_calls: float | None = Field(default=None, gt=0, description="Sweeps over all origins.")
    engine_evals: int | None = Field(default=None, gt=0)
    seconds: float | None = Field(default=None, gt=0, description="On the model's own clock.")
    target_gap: float | None = Field(
        default=None, gt=0, description="Stop once the certified ranking metric is this low."
    )

    def limits(self) -> dict[str, float]:
        """Return the limits on work that are set, by axis."""
        return self.model_dump(exclude={"target_gap"}, exclude_none=True)
