import subprocess
import sys
from json import loads


def test_an_exception_is_logged_by_its_place_and_never_its_message():
    program = """
import logging
from foldwise.server.logs import configure_logging
configure_logging("info")
try:
    float("priv" + "ate")
except ValueError:
    logging.getLogger("foldwise.any").exception("failed")
"""
    logged = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "private" not in logged
    assert loads(logged)["error"] == "ValueError"
    assert loads(logged)["stack"] == ["<string>:6 in <module>"]
