"""Gives most generated bodies a usable table, so that their options reach the mathematics."""

import random

import schemathesis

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


@schemathesis.hook
def before_call(context, case, kwargs):
    draw = random.Random(ascii(case.body))
    if (
        case.media_type == "application/json"
        and isinstance(case.body, dict)
        and draw.random() < 0.7
    ):
        with_real_columns(case.body, draw)
        if case.path not in ("/v1/datasets", "/v1/predictions"):
            case.body["target"] = draw.choice(["number", "class"])
