"""Pay for compiling, and for lazy imports, before the first request."""

from foldwise.ingest.files import read_file
from foldwise.ingest.json_dataset import table_from
from foldwise.limits import Limits


def warm_up() -> None:
    table_from({"records": [{"number": 1.5, "text": "a"}]})
    read_file(b"number,text\n1.5,a\n", Limits(), "/dataset")
