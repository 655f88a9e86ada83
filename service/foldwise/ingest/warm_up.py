"""Pay for lazy imports before the first request. Arrow's CSV reader would start a thread."""

from foldwise.ingest.charsets import as_utf8
from foldwise.ingest.json_dataset import table_from


def warm_up() -> None:
    table_from({"records": [{"number": 1.5, "text": "a", "date": "2024-01-31"}]})
    as_utf8("é".encode("cp1252"), None, "/dataset")
