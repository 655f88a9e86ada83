"""Time each form of dataset, from bytes to a table: python -m benchmarks.ingest [cores]"""

import io
import os
import sys
import time

import httpx
import msgspec
import numpy as np
import polars as pl

from foldwise import parallel
from foldwise.ingest.request import Body, read_request
from foldwise.ingest.stored_table import dump_table, load_table
from foldwise.ingest.warm_up import warm_up
from foldwise.limits import Limits
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.server.storage.integrity import checksum


def numbers(rows, columns):
    return pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)))


def with_missing(frame):
    return frame.select(pl.when(pl.all() < 1.3).then(pl.all()).name.keep())


def with_categories(frame):
    level = pl.col(frame.columns[::10]).mul(2).round().abs().cast(pl.Int8).cast(pl.String)
    return frame.with_columns(("level " + level).name.keep())


def as_json(dataset):
    return Body(msgspec.json.encode({"dataset": dataset}))


def as_table(frame):
    return as_json({"columns": frame.columns, "data": frame.rows()})


def as_records(frame):
    rows = frame.iter_rows(named=True)
    return as_json({"records": [{k: v for k, v in row.items() if v is not None} for row in rows]})


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def as_upload(content):
    request = httpx.Request("POST", "http://localhost", files={"dataset": content})
    return Body(request.read(), request.headers["content-type"])


def read(body):
    return read_request(body, SelectionSpec, Limits(), find_dataset=None).dataset


def best_ms(work, repeats=3):
    """By the clock, and by processor time on all cores."""
    runs = []
    for _ in range(repeats):
        clock, processor = time.perf_counter(), time.process_time()
        work()
        runs.append([time.perf_counter() - clock, time.process_time() - processor])
    return 1000 * np.min(runs, axis=0)


def report(name, body, repeats=3, peer=None):
    ours = best_ms(lambda: read(body), repeats)
    against = "{:.1f}×, {:.1f}×".format(*ours / best_ms(peer)) if peer else ""
    size = len(body.content) / 1e6
    print(f"| {name} | {size:.1f} | {ours[0]:.2f} | {ours[1]:.2f} | {against} |", flush=True)


def report_csv(name, frame, **options):
    content = written(frame.write_csv, **options)
    options = {key: value for key, value in options.items() if key != "float_precision"}
    report(name, as_upload(content), peer=lambda: pl.read_csv(content, **options))


def main():
    parallel.use_cores(int(sys.argv[1]) if len(sys.argv) > 1 else os.cpu_count())
    warm_up()
    tall, wide = numbers(50_000, 101), numbers(500, 10_000)
    print("| Dataset (50,000 × 101 unless stated) | MB | ms | CPU ms | Both against Polars |")
    print("|---|---|---|---|---|")
    report("JSON table, 442 × 11", as_table(numbers(442, 11)), repeats=300)
    report("JSON table", as_table(tall))
    report("JSON matrix", as_json({"X": tall[:, :-1].rows(), "y": tall[:, -1].to_list()}))
    report("JSON table, 500 × 10,000", as_table(wide))
    report("JSON table, 10% null", as_table(with_missing(tall)))
    report("JSON table, 11 categorical", as_table(with_categories(tall)))
    report("JSON records", as_records(tall))
    report("JSON records, 10% absent", as_records(with_missing(tall)))
    report_csv("CSV", tall)
    report_csv("CSV, 500 × 10,000", wide)
    report_csv("CSV, 130,000 × 101, 4 decimals", numbers(130_000, 101), float_precision=4)
    report_csv("CSV, 11 categorical", with_categories(tall))
    report_csv("CSV, decimal commas", tall, separator=";", decimal_comma=True)
    report("CSV, 10% NA", as_upload(written(with_missing(tall).write_csv, null_value="NA")))
    report("Parquet", as_upload(written(tall.write_parquet)))
    report("Parquet, 500 × 10,000", as_upload(written(wide.write_parquet)))
    report("xlsx, 2,000 × 101", as_upload(written(tall.head(2000).write_excel)), repeats=1)
    stored = dump_table(read(as_table(tall)))
    clock, processor = best_ms(lambda: (checksum(stored), load_table(stored)))
    print(f"| Stored | {len(stored) / 1e6:.1f} | {clock:.2f} | {processor:.2f} | |")


if __name__ == "__main__":
    main()
