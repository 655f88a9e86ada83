"""Gives most generated bodies a usable table, so that their options reach the mathematics."""

import random

import schemathesis

from foldwise.server.api.examples import PREDICTIONS

MODEL = next(iter(PREDICTIONS.values()))["model"]
TABLE = {
    "columns": ["number", "class", "x", "level", "group", "time"],
    "data": [
        [n * 7 % 11 + n / 9, "ab"[n % 5 % 2], n * 3 % 7 or None, "uvw"[n % 3], n % 6, n]
        for n in range(36)
    ],
}
NAMES_A_COLUMN = {"weights", "group_by", "fold_column", "order_by"}
LISTS_COLUMNS = {"features", "ignore", "categorical", "scores"}


def with_real_columns(options, draw):
    for key, value in options.items():
        if key in NAMES_A_COLUMN and isinstance(value, str):
            options[key] = draw.choice(["group", "time"])
        elif key in LISTS_COLUMNS and isinstance(value, list):
            options[key] = draw.sample(TABLE["columns"][2:], min(len(value), 3))
        elif key == "dataset":
            options[key] = TABLE
        elif key in ("validation", "assessment") and isinstance(value, dict):
            with_real_columns(value, draw)


def with_one_generated_key(generated, draw):
    """A sound model document, damaged in one place."""
    if not generated or not isinstance(generated, dict):
        return MODEL
    key = draw.choice(list(generated))
    return MODEL | {key: generated[key]}


@schemathesis.hook
def before_call(context, case, kwargs):
    draw = random.Random(ascii(case.body))
    if (
        case.media_type == "application/json"
        and isinstance(case.body, dict)
        and draw.random() < 0.7
    ):
        with_real_columns(case.body, draw)
        if case.path == "/v1/predictions":
            case.body |= {"model_id": None, "dataset": {"records": [{"area": draw.random()}]}}
            case.body["model"] = with_one_generated_key(case.body.get("model"), draw)
        elif case.path != "/v1/datasets":
            case.body["target"] = draw.choice(["number", "class"])
