"""What all schemas share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

Label = StrictBool | StrictInt | StrictFloat | StrictStr
Number = StrictFloat
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**63)]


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
