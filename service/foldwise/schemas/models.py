"""An entry of `models`. Its keys are those that the registered families declare."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from foldwise.fields import Schema, refuse_unless
from foldwise.solvers.estimator import Options
from foldwise.solvers.registry import FAMILIES

_TAKERS = {
    key: {name for name, other in FAMILIES.items() if key in other.options_type.model_fields}
    for family in FAMILIES.values()
    for key in family.options_type.model_fields
}

if TYPE_CHECKING:
    FamilyName = str
else:
    FamilyName = Literal[tuple(FAMILIES)]


class _Entry(Schema):
    family: FamilyName

    @model_validator(mode="after")
    def _check(self) -> Self:
        refuse_unless(self, _TAKERS, "family", self.family)
        self.options().check()
        return self

    def options(self) -> Options:
        """The family's own, with their defaults."""
        given = {k: value for k, value in vars(self).items() if k != "family" and value is not None}
        return FAMILIES[self.family].options_type.model_construct(**given)

    def describe(self) -> str:
        options = self.options()
        return FAMILIES[self.family].describe(options) + " on logs" * bool(options.transform)


def _field(key: str) -> tuple[Any, Any]:
    """Null unless every family takes it, since a reply spells out every key."""
    takers = sorted(_TAKERS[key])
    declared = FAMILIES[takers[0]].options_type.model_fields[key]
    if key in Options.model_fields:
        return declared.annotation, declared
    default = "" if declared.default is None else f" Default: `{declared.default}`."
    description = f"For `{'` and `'.join(takers)}`. {declared.description or ''}{default}"
    return declared.rebuild_annotation() | None, Field(None, description=description)


if TYPE_CHECKING:

    class ModelSpec(_Entry, Options): ...

else:
    ModelSpec = create_model(
        "ModelSpec",
        __base__=_Entry,
        __doc__="One family and the grid to search in it.",
        **{key: _field(key) for key in _TAKERS},
    )
