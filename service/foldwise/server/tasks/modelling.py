"""What a worker does for each route: from the request's bytes to the reply's."""

from collections.abc import Callable

from pydantic import BaseModel

from foldwise.ingest.request import Submission
from foldwise.ingest.stored_table import make_room_to_dump
from foldwise.model.ready import ReadyModel
from foldwise.operations import diagnose
from foldwise.operations.context import Context
from foldwise.operations.evaluate import evaluate
from foldwise.operations.predict import predict
from foldwise.operations.report import report_on
from foldwise.operations.select import Selection, select
from foldwise.planning.target import target_name, two_classes
from foldwise.report.diagnostics import bias_variance_page, learning_curve_page
from foldwise.report.evaluation import evaluation_text
from foldwise.report.media import CSV, HTML, TEXT, prefers
from foldwise.report.predictions import predictions_csv, predictions_json
from foldwise.report.text import selection_text
from foldwise.schemas.diagnostics import BiasVarianceSpec, LearningCurveSpec
from foldwise.schemas.evaluations import EvaluationSpec
from foldwise.schemas.predictions import PredictionSpec
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.schemas.stored import DatasetSpec
from foldwise.server.compute.messages import Reply, Upload
from foldwise.server.compute.spool import Spool
from foldwise.server.compute.worker_main import Link
from foldwise.server.tasks.admission import check_time
from foldwise.server.tasks.exchange import read, reply, store_of
from foldwise.server.tasks.stored_models import load_model


def selection(link: Link, upload: Upload) -> Reply:
    def save_model(document: bytes) -> str:
        link.settle()
        return store_of(link.settings).put_model(upload.owner, document)

    submission, context = read(link, upload, SelectionSpec), _context(link, upload)
    found = select_and_save(submission, context, save_model)
    if prefers(upload.accept, TEXT) and not prefers(upload.accept, HTML):
        return Reply(Spool(f"{selection_text(found.response, found.file_name)}\n".encode()), TEXT)
    return _reply_or_page(upload, found.response, lambda: report_on(found))


def prediction(link: Link, upload: Upload) -> Reply:
    submission = read(link, upload, PredictionSpec)
    spec = submission.spec
    if spec.model:
        model = ReadyModel(spec.model)
    else:
        model = load_model(link, upload.owner, spec.model_id or "").model
    found = predict(spec, model, submission.dataset, _context(link, upload))
    as_csv, content = prefers(upload.accept, CSV), Spool()
    for chunk in (predictions_csv if as_csv else predictions_json)(found):
        content.write(chunk)
    return Reply(content, CSV, [own.code for own in found.notices]) if as_csv else Reply(content)


def evaluation(link: Link, upload: Upload) -> Reply:
    submission, context = read(link, upload, EvaluationSpec), _context(link, upload)
    spec = submission.spec
    models = [(own, load_model(link, upload.owner, own).model) for own in spec.model_ids or ()]
    found = evaluate(spec, models, submission.dataset, context)
    if prefers(upload.accept, TEXT):
        return Reply(Spool(f"{evaluation_text(found)}\n".encode()), TEXT)
    return reply(found)


def learning_curve(link: Link, upload: Upload) -> Reply:
    submission = read(link, upload, LearningCurveSpec)
    spec, dataset, test = submission.spec, submission.dataset, submission.test
    response = diagnose.learning_curve(spec, dataset, test, _context(link, upload))
    target = target_name(spec.target, dataset)
    return _reply_or_page(upload, response, lambda: learning_curve_page(response, target))


def bias_variance(link: Link, upload: Upload) -> Reply:
    submission = read(link, upload, BiasVarianceSpec)
    response = diagnose.bias_variance(submission.spec, submission.dataset, _context(link, upload))
    target = target_name(submission.spec.target, submission.dataset)
    return _reply_or_page(upload, response, lambda: bias_variance_page(response, target))


def store_dataset(link: Link, upload: Upload) -> tuple[str, Reply]:
    """The new dataset's id, and its description."""
    table = read(link, upload, DatasetSpec).dataset
    make_room_to_dump(table)  # While it can still wait for it.
    link.settle()
    description = store_of(link.settings).put_dataset(upload.owner, table)
    return description.id, reply(description)


def columns(link: Link, upload: Upload) -> list[dict[str, object]]:
    table = read(link, upload, DatasetSpec).dataset
    return [
        {"name": own.name, "kind": own.kind, "two_classes": two_classes(table, own.name)}
        for own in table.columns
    ]


def select_and_save(
    submission: Submission[SelectionSpec], context: Context, save_model: Callable[[bytes], str]
) -> Selection:
    """`save_model` stores a model document and gives its id."""
    spec = submission.spec
    found = select(spec, submission.dataset, submission.test, context)
    response = found.response
    if spec.save_model and response.model:
        response.model_id = save_model(response.model.saved())
        if "model" not in spec.include:
            response.model = None
    return found


def _reply_or_page(upload: Upload, response: BaseModel, page: Callable[[], bytes]) -> Reply:
    return Reply(Spool(page()), HTML) if prefers(upload.accept, HTML) else reply(response)


def _context(link: Link, upload: Upload) -> Context:
    def admit(core_seconds: float) -> None:
        check_time(core_seconds, link.settings, upload.max_seconds)
        link.expect(core_seconds)

    return Context(limits=link.settings.limits, admit=admit)
