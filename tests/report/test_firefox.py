"""The upload page in Firefox. Playwright cannot drive Debian's, so this speaks WebDriver BiDi."""

import json
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

import foldwise
from tests.report.tables import table, write_csv
from tests.server import wait_for

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FIREFOX, reason="firefox is not on PATH")]


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def do(self, method, **params):
        return self._send(method, context=self._context, **params)

    def evaluate(self, expression):
        target = {"context": self._context}
        done = self._send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert done["type"] == "success", done
        return done["result"]

    def shown(self, selector):
        """The element, once it shows and can be used."""
        found = f"[...document.querySelectorAll({json.dumps(f'{selector}:not(:disabled)')})]"
        search = f"{found}.find(own => own.checkVisibility())"
        return {"sharedId": wait_for(lambda: self.evaluate(search).get("sharedId"), seconds=60)}

    def get(self, selector, path="innerText"):
        self.shown(selector)
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).{path}").get("value")

    def click(self, selector):
        self.get(selector, "scrollIntoView({block: 'center'})")
        origin = {"type": "element", "element": self.shown(selector)}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": step, "button": 0} for step in ("pointerDown", "pointerUp")]
        self.do("input.performActions", actions=[{"type": "pointer", "id": "m", "actions": steps}])

    def type(self, selector, key):
        self.get(selector, "focus()")
        steps = [{"type": step, "value": key} for step in ("keyDown", "keyUp")]
        self.do("input.performActions", actions=[{"type": "key", "id": "k", "actions": steps}])

    def pick(self, selector, path):
        self.do("input.setFiles", element=self.shown(selector), files=[str(path)])


@pytest.fixture
def tab(tmp_path):
    (profile := tmp_path / "profile").mkdir()
    lines = [f"user_pref({json.dumps(key)}, {json.dumps(to)});" for key, to in OFFLINE.items()]
    (profile / "user.js").write_text("\n".join(lines))
    (profile / "WebDriverBiDiServer.json").touch()
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as firefox:
        try:
            told = wait_for((profile / "WebDriverBiDiServer.json").read_text, seconds=120)
            with connect(f"ws://127.0.0.1:{json.loads(told)['ws_port']}/session", proxy=None) as ws:
                yield Tab(ws)
        finally:
            firefox.terminate()


def test_a_file_becomes_a_report_and_predictions_behind_a_prefix(tab, gateway, tmp_path):
    names = [f"Answer number {at} to the question, in full" for at in range(5)]
    file = write_csv(tmp_path / "answers.csv", table(200, labels=names))
    expected = foldwise.select(file, "y", ignore=["c"])
    box = """#ignore [value='"c"']"""

    tab.do("browsingContext.navigate", url=f"{gateway}/", wait="complete")
    tab.pick("#file", file)
    tab.click(box)
    tab.type("#target", "y")
    tab.click("#choices > fieldset > button")
    assert tab.get(".summary") == expected.summary
    tab.do("browsingContext.reload", wait="complete")
    assert tab.get(".summary") == expected.summary
    assert tab.get(".matrix", "scrollWidth") == tab.get(".matrix", "clientWidth")

    tab.pick("#new-file", file)
    tab.click("#new-rows button")
    assert tab.get("#preview td:nth-child(2)") == expected.predict(file).labels[0]
    assert tab.get("#save-predictions", "download") == "answers-predictions.csv"

    tab.click("#back")
    tab.pick("#file", write_csv(tmp_path / "corrected.csv", table(names=("c", "b", "a"))))
    assert tab.get(box, "checked") is True
