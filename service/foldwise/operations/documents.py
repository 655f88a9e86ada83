"""A model to and from its portable document."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.bases import Basis, Polynomial, Rbf
from foldwise.data.fit import Encoder, Fit
from foldwise.data.preparation import Preparation
from foldwise.data.table import Column
from foldwise.describe.numbers import finite_list
from foldwise.model.document import (
    Classes,
    Member,
    ModelDocument,
    PolynomialBasis,
    RbfBasis,
    Residuals,
)
from foldwise.planning.inputs import Inputs
from foldwise.planning.study import Study
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice
from foldwise.selection.predictor import Predictor

_MOST_QUANTILES = 2001


def write_document(choice: Choice, evidence: Evidence, study: Study) -> ModelDocument:
    predictor, moments = choice.predictor, choice.validation.sample.moments
    ranges = zip(study.inputs.numeric, *map(finite_list, (moments.low, moments.high)), strict=True)
    classes, lacking = None, set(moments.incomplete.tolist())
    if labels := study.target.labels:
        divisors = None if predictor.divisors is None else predictor.divisors.tolist()
        classes = Classes(labels=labels, threshold=predictor.threshold, divisors=divisors)
    members = zip(choice.members, predictor.members, strict=True)
    fields = {
        "format_version": 1,
        "task": study.target.task,
        "target": study.target.name,
        "numeric": [
            {"name": c.name, "kind": c.kind, "low": low, "high": high, "had_missing": i in lacking}
            for i, (c, low, high) in enumerate(ranges)
        ],
        "categorical": study.inputs.categorical,
        "members": [_write_member(member.recipe.family, fit) for member, fit in members],
        "classes": classes,
        "residuals": None if classes else _write_residuals(evidence),
    }
    return ModelDocument.model_validate(fields)


def _write_member(family: str, fit: Fit) -> Member:
    preparation, basis = fit.encoder.preparation, fit.encoder.basis
    written: PolynomialBasis | RbfBasis | None = None
    if isinstance(basis, Rbf):
        written = RbfBasis(kind="rbf", sigma=basis.sigma, centres=basis.centres.tolist())
    elif basis:
        written = PolynomialBasis(kind="polynomial", degree=basis.degree)
    fields = {
        "family": family,
        "fill": preparation.fill.tolist(),
        "centre": preparation.centre.tolist(),
        "factor": preparation.factor.tolist(),
        "basis": written,
        "weights": fit.weights[0].tolist(),
        "intercepts": fit.intercepts[0].tolist(),
    }
    return Member.model_validate(fields)


def _write_residuals(evidence: Evidence) -> Residuals:
    residuals = np.sort((evidence.truth.targets - evidence.scores)[0, : len(evidence.rows)])
    ranks = np.linspace(0, len(residuals) - 1, min(len(residuals), _MOST_QUANTILES))
    quantiles = np.interp(ranks, np.arange(len(residuals)), residuals)
    return Residuals(count=len(residuals), quantiles=np.sort(quantiles).tolist())


def read_document(document: ModelDocument) -> tuple[Inputs, Predictor]:
    numeric = [Column(column.name, column.kind) for column in document.numeric]
    members = tuple(_read_member(member) for member in document.members)
    predictor = Predictor(members)
    if (classes := document.classes) and len(classes.labels) == 2:
        predictor = Predictor(members, threshold=classes.threshold)
    elif classes:
        predictor = Predictor(members, divisors=_array(classes.divisors))
    return Inputs(numeric, document.categorical), predictor


def _read_member(member: Member) -> Fit:
    basis: Basis | None = None
    if isinstance(member.basis, RbfBasis):
        basis = Rbf(member.basis.sigma, _array(member.basis.centres))
    elif member.basis:
        basis = Polynomial(member.basis.degree, len(member.fill))
    preparation = Preparation(_array(member.fill), _array(member.centre), _array(member.factor))
    return Fit(Encoder(preparation, basis), _array([member.weights]), _array([member.intercepts]))


def _array(numbers: object) -> Floats:
    return np.array(numbers, dtype=float)
