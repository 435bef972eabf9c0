"""--push, against a server on loopback that has the rules of Pyroscope's /ingest."""
import base64
import gzip
import http.server
import re
import ssl
import threading
import time
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import FOREVER, go, wait_for
from needs import needs
from pprof_data import fields
from recording import intervals, record, stop, wait_for_more

pytestmark = [pytest.mark.parallel, pytest.mark.built_with("protobuf-c"), pytest.mark.built_with("libcurl")]


class Request(NamedTuple):
    time: float
    headers: object
    name: str
    body: bytes
    status: int


def check(path, body):
    """Fails on what Pyroscope would reject, or could not query."""
    url, unpacked = urlsplit(path), gzip.decompress(body)
    query, profile = parse_qs(url.query, strict_parsing=True), fields(unpacked)
    types = [profile[6][fields(kind)[1][0]].decode() for kind in profile[1]]
    assert (url.path, query["format"]) == ("/ingest", ["pprof"]) and len(unpacked) <= 4 << 20 and 0 < len(profile[2]) <= 16000
    assert re.fullmatch(r"[\w.-]+\{host=[\w.-]+\}", query["name"][0], re.A) and all(re.fullmatch(r"\w+", name, re.A) for name in types)
    assert time.time() - 3600 < int(query["from"][0]) < int(query["until"][0]) < time.time() + 600
    assert all(text.decode() is not None for text in profile[6]) and profile[6][0] == b""
    return query["name"][0]


class Store:
    """It answers with `answers` first, and then with `status`."""

    def __init__(self, t, *answers, context=None):
        self.requests, self.faults, self.answers, self.status = [], [], list(answers), 200
        store = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["Content-Length"])), store.answers.pop(0) if store.answers else store.status
                try:
                    store.requests.append(Request(time.monotonic(), self.headers, check(self.path, body), body, status))
                except Exception as fault:
                    store.faults.append(repr(fault))
                self.send_response(status)
                self.send_header("Retry-After", "2" if status == 429 else "0")
                self.end_headers()
                self.wfile.write(str(self.headers).encode())

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        t.cleanup.callback(server.server_close)
        t.cleanup.callback(server.shutdown)
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"

    def taken(self):
        assert not self.faults
        return [request for request in self.requests if request.status == 200]


@pytest.fixture
def job(t):
    return t.start(t.copy(t.build("split"), "sp{l}it,x"), FOREVER)


def test_every_interval_is_pushed_once_through_an_outage_and_a_restart(t, job):
    store, folder = Store(t, 200, 200), t.dir / "history"
    store.status = 503
    arguments = "-e", "cpu-clock,page-faults:u", "--push", store.url + "/", "-p", job.pid
    recorder = record(t, *arguments)
    wait_for(lambda: len(store.requests) > 2 or store.faults, "nothing is pushed")
    wait_for_more(folder, 3)
    assert "The recording goes on" in stop(recorder) and len(store.requests) < 10
    store.status = 200
    recorder = record(t, *arguments)
    wait_for_more(folder, 1)
    stop(recorder)

    assert len({request.body for request in store.taken()}) == len(store.taken())
    for number, request in enumerate(store.taken()):
        (t.dir / f"{number}.pb.gz").write_bytes(request.body)
    top = go(t, "tool", "pprof", "-top", "-sample_index=cpu", "-unit=ns", "-nodefraction=0", *t.dir.glob("*.pb.gz"))
    snapshot = t.snapshot("-i", folder)
    assert int(re.search(r"(\d+)ns total", top)[1]) == snapshot["events"][0]["total"]
    assert int(re.search(r"^ *(\d+)ns .* sixty$", top, re.M)[1]) == snapshot.row(symbol="sixty")["counts"]["cpu-clock"]


def test_a_push_waits_as_it_is_told_and_does_not_repeat_what_is_rejected(t, job):
    store = Store(t, 422, 429)
    recorder = record(t, "--push", store.url, "-p", job.pid)
    wait_for(store.taken, "nothing is taken")
    assert "not sent again" in stop(recorder)
    rejected, put_off, again = store.requests[:3]
    assert again.body == put_off.body and again.time - put_off.time >= 2
    assert rejected.body not in (request.body for request in store.requests[1:])


def test_a_push_verifies_tls_and_keeps_its_credentials_to_itself(t):
    needs("openssl")
    t.sh("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=store",
         "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(t.dir / "cert.pem", t.dir / "key.pem")
    store = Store(t, 400, context=context)
    t.env["PTOP_PUSH_PASSWORD"] = "hunter2"

    def run(folder, settings):
        (t.dir / "auth").write_bytes(settings)
        done = t.run("-v", "--record", folder, "-d", 0.1, "--push", store.url, "--push-auth", "auth", "--", "sh", "-c", f"env; {t.build('burn')} 0.3")
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert "certificate" in run("untrusted", b"user=me") and not store.requests
    said = run("history", b"\xef\xbb\xbf# ours\r\n\r\nUser = me\r\nPTOP_PUSH_TENANT=\"team 1\"\r\nca_file=cert.pem")
    encoded = base64.b64encode(b"me:hunter2").decode()
    assert {(request.headers["Authorization"], request.headers["X-Scope-OrgID"]) for request in store.taken()} == {(f"Basic {encoded}", "team 1")}
    said += "".join(gzip.decompress(file.path.read_bytes()).decode("latin-1") for file in intervals(t.dir / "history"))
    assert "status 400" in said and not any(secret in said for secret in ("hunter2", encoded, "team 1"))


@pytest.mark.parametrize("cause, url", [("no credentials in its URL", "https://me:hunter2@store.invalid"), ("unencrypted", "http://store.invalid"),
                                        ("a server's URL", "file:///tmp/x")])
def test_a_push_that_would_leak_is_refused(bench, cause, url):
    bench.env["PTOP_PUSH_TOKEN"] = "hunter2"
    done = bench.run("--record", "history", "--push", url, "--", "true")
    assert (done.returncode, cause in done.stderr, "hunter2" in done.stderr) == (2, True, False), done.stderr
