"""Seeded tables, and the pages made from them."""

import csv

import numpy as np
from bs4 import BeautifulSoup

from foldwise.ingest.json_dataset import table_from
from foldwise.limits import Limits
from foldwise.operations.context import Context
from foldwise.operations.report import report_on
from foldwise.operations.select import select
from foldwise.schemas.selection_request import SelectionSpec

AS_HTML = {"Accept": "text/html"}
RIDGE = [{"family": "ridge"}]
AWKWARD = ["<script>alert(1)</script>", "$x$", "日本語", 'a  &amp; "b" {{ 7 * 7 }}', "</title>"]


def table(rows=60, names=("a", "b", "c"), *, target="y", labels=None, scale=1.0):
    """The target follows the first column most, then the second."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, len(names)))
    signal = x[:, :2] @ [3, -1][: len(names)] + random.normal(size=rows)
    y = (scale * signal).tolist()
    if labels:
        y = [labels[rank * len(labels) // rows] for rank in signal.argsort().argsort()]
    data = [[*row, value] for row, value in zip(x.tolist(), y, strict=True)]
    return {"columns": [*names, target], "data": data}


def write_csv(path, dataset):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([dataset["columns"], *dataset["data"]])
    return path


def report(dataset, **options):
    """A selection's response, and its report as bytes."""
    context = Context(Limits())
    spec = SelectionSpec.model_validate({"target": dataset["columns"][-1], **options})
    found = select(spec, table_from(dataset), None, context)
    return found.response, report_on(found)


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def texts(page, selector):
    return [element.get_text().strip() for element in page.select(selector)]


def figure(page, description):
    return page.select_one(f'figure[aria-label="{description}"]')


def figures(page):
    return [plot["aria-label"] for plot in page.select("figure")]


def as_number(text):
    text = text.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ","))
    return float(text.replace("×10", "e"))


def dots(plot, selector):
    """Their values, read off the tick labels as a person would. Both axes must be linear."""
    read = []
    for side, anchor in (("x", "middle"), ("y", "end")):
        ticks = plot.select(f'text[text-anchor="{anchor}"]')
        places, values = zip(
            *((float(t[side][:-1]), as_number(t.text)) for t in ticks), strict=True
        )
        line = np.polyfit(places, values, 1)
        read.append(np.polyval(line, [float(c[f"c{side}"][:-1]) for c in plot.select(selector)]))
    return read
