"""The routes that compute. Each body is read, and each reply written, by a worker."""

from fastapi import APIRouter, Request, Response

from foldwise.schemas.diagnostics import (
    BiasVarianceRequest,
    BiasVarianceResponse,
    LearningCurveRequest,
    LearningCurveResponse,
)
from foldwise.schemas.evaluations import EvaluationRequest, EvaluationResponse
from foldwise.schemas.predictions import PredictionRequest, Predictions
from foldwise.schemas.selection_request import SelectionRequest
from foldwise.schemas.selection_response import SelectionResponse
from foldwise.server.api import examples
from foldwise.server.api.handover import answer
from foldwise.server.api.openapi import takes
from foldwise.server.api.pages import ALSO_HTML

router = APIRouter(prefix="/v1", tags=["modelling"])


@router.post(
    "/selections",
    response_model=SelectionResponse,
    responses=ALSO_HTML,
    openapi_extra=takes(SelectionRequest, examples.SELECTIONS),
)
async def select_model(request: Request) -> Response:
    """Choose a model for a table, and estimate its error on new rows.

    `Accept: text/plain` gives the result in at most 40 lines.
    """
    return await answer(request, "foldwise.server.tasks.modelling:selection")


@router.post(
    "/predictions",
    response_model=Predictions,
    openapi_extra=takes(PredictionRequest, examples.PREDICTIONS),
)
async def predict(request: Request) -> Response:
    """Apply a chosen model to new rows. `Accept: text/csv` gives a row for each."""
    return await answer(request, "foldwise.server.tasks.modelling:prediction")


@router.post(
    "/evaluations",
    response_model=EvaluationResponse,
    openapi_extra=takes(EvaluationRequest, examples.EVALUATIONS),
)
async def evaluate_scores(request: Request) -> Response:
    """Judge and compare models on fresh labelled rows, or the scores of any classifiers.

    `Accept: text/plain` gives the result for a person to read.
    """
    return await answer(request, "foldwise.server.tasks.modelling:evaluation")


@router.post(
    "/learning-curves",
    response_model=LearningCurveResponse,
    responses=ALSO_HTML,
    openapi_extra=takes(LearningCurveRequest, examples.LEARNING_CURVES),
)
async def trace_learning_curve(request: Request) -> Response:
    """Score the selected model as it is given more rows."""
    return await answer(request, "foldwise.server.tasks.modelling:learning_curve")


@router.post(
    "/bias-variance",
    response_model=BiasVarianceResponse,
    responses=ALSO_HTML,
    openapi_extra=takes(BiasVarianceRequest, examples.BIAS_VARIANCE),
)
async def split_bias_variance(request: Request) -> Response:
    """Split each candidate's squared error into bias and variance."""
    return await answer(request, "foldwise.server.tasks.modelling:bias_variance")
