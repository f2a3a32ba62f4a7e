"""`bench data fetch`, against a server on loopback."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

FILES = {"anns/N Esk_0.xml": b"<annotation/>", "LICENSE": b"terms"}


class Handler(SimpleHTTPRequestHandler):
    """Answers 429 for each Retry-After in `refusals`, and notes the client's `ports`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.ports.append(self.client_address[1])
        if not self.refusals:
            return super().do_GET()
        self.send_response(429)
        self.send_header("Retry-After", self.refusals.pop())
        self.send_header("Content-Length", "0")
        return self.end_headers()


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", seconds.append)
    return seconds


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The served folder, for which there is a card called 'loopback'."""
    remote = tmp_path / "remote"
    for name, content in FILES.items():
        (remote / name).parent.mkdir(parents=True, exist_ok=True)
        (remote / name).write_bytes(content)
    monkeypatch.setattr(Handler, "refusals", [], raising=False)
    monkeypatch.setattr(Handler, "ports", [], raising=False)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=remote))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    card = {
        "name": "loopback",
        "version": 1,
        "title": "Two files",
        "kind": "real",
        "licence": "MIT",
        "citation": "None",
        "counts": {"samples": 1, "specimens": 1},
        "base_url": f"http://127.0.0.1:{server.server_port}",
        "files": [{"path": x, "sha256": hashlib.sha256(FILES[x]).hexdigest()} for x in FILES],
    }
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets/loopback.yaml").write_text(yaml.safe_dump(card))
    monkeypatch.setenv("SCLEROBENCH_CARDS", str(tmp_path))
    monkeypatch.setenv("SCLEROBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield remote
    server.shutdown()
    server.server_close()


def test_fetch_then_keep_what_the_user_changed(bench, served, tmp_path):
    assert bench("data", "fetch", "loopback").status == 0
    folder = tmp_path / "data/loopback"
    assert {name: (folder / name).read_bytes() for name in FILES} == FILES
    (folder / "LICENSE").write_text("edited")
    assert bench("data", "fetch", "loopback").status == 2
    assert (folder / "LICENSE").read_text() == "edited"


@pytest.mark.parametrize(("content", "cause"), [(b"changed", "checksum"), (None, "answers 404")])
def test_a_bad_download_is_not_kept_and_can_be_resumed(bench, served, tmp_path, content, cause):
    (served / "LICENSE").write_bytes(content) if content else (served / "LICENSE").unlink()
    outcome = bench("data", "fetch", "loopback")
    assert outcome.status == 2
    assert cause in outcome.err
    assert [path.name for path in (tmp_path / "data/loopback").iterdir()] == ["anns"]
    (served / "LICENSE").write_bytes(FILES["LICENSE"])
    (served / "anns/N Esk_0.xml").unlink()
    assert bench("data", "fetch", "loopback").status == 0


def test_one_connection_waits_as_long_as_a_busy_server_asks(bench, served, waits):
    Handler.refusals += ["7", "3"]
    assert bench("data", "fetch", "loopback").status == 0
    assert waits == [3, 7]
    assert (len(Handler.ports), len(set(Handler.ports))) == (4, 1)


@pytest.mark.parametrize(
    ("refusals", "cause"), [(["1"] * 9, "run the command again"), (["3600"], "60 minutes")]
)
def test_a_server_that_stays_busy_is_named(bench, served, waits, refusals, cause):
    Handler.refusals += refusals
    outcome = bench("data", "fetch", "loopback")
    assert outcome.status == 2
    assert "429 Too Many Requests" in outcome.err
    assert cause in outcome.err
    assert sum(waits) < 10
