"""The base of everything that is chosen by name and set up by factors."""

import inspect
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import GenerateJsonSchema


@dataclass(frozen=True)
class FactorSpec:
    """One factor: its default, its meaning, and the JSON Schema of its values."""

    default: object
    description: str
    schema: dict[str, Any]


class _LenientSchema(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}  # A field that is not a factor may hold anything, such as a function.


class _Factors:
    def __get__(self, instance: object, owner: type[BaseModel]) -> dict[str, FactorSpec]:
        schemas = owner.model_json_schema(schema_generator=_LenientSchema)["properties"]
        return {
            name: FactorSpec(
                None if field.is_required() else field.get_default(call_default_factory=True),
                field.description or "",
                {
                    key: value
                    for key, value in schemas[name].items()
                    if key not in ("default", "description", "title")
                },
            )
            for name, field in owner.model_fields.items()
            if not field.exclude
        }


class Component(BaseModel):
    """A frozen object whose fields are its factors, as in `msa[decay=0.8]`.

    A field with `exclude=True` is not a factor.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        ignored_types=(_Factors,),
    )

    factors: ClassVar[_Factors] = _Factors()
    citations: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def summary(cls) -> str:
        """Return the first paragraph of the class's docstring."""
        return " ".join((inspect.getdoc(cls) or "").split("\n\n")[0].split())
