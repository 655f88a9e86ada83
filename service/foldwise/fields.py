"""What every request, reply and document shares: strict field types, and the notice."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

Label = StrictBool | StrictInt | StrictFloat | StrictStr
Task = Literal["regression", "classification"]
Number = StrictFloat
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Count = Annotated[StrictInt, Field(ge=0, le=2**53)]
Name = Annotated[StrictStr, Field(min_length=1, max_length=200)]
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


def refuse_unless(schema: Schema, applies: dict[str, set[str]], by: str, choice: str) -> None:
    """A key that would be ignored is an error: the caller expects something of it."""
    for key, choices in applies.items():
        if getattr(schema, key) is not None and choice not in choices:
            wanted = " or ".join(sorted(choices))
            raise ValueError(f"'{key}' does not suit {choice}: omit it, or set '{by}' to {wanted}")
