"""What every request, reply and document shares: strict field types, and the notice."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

Label = StrictBool | StrictInt | StrictFloat | StrictStr
Number = StrictFloat
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**63)]

Item = TypeVar("Item")
# Without `fail_fast`, a million bad entries would be a million errors.
Items = Annotated[list[Item], Field(fail_fast=True)]


class Schema(BaseModel):
    """Unknown keys are errors, numbers are finite, and a docstring describes each field."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )


class Notice(Schema):
    code: str
    """Stable, for programs."""
    message: str
    """What happened and what to do about it."""


def notice(code: str, message: str) -> Notice:
    return Notice(code=code, message=message)
