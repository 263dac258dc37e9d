"""Fetching members, from a loopback server that stands in for the real archive's."""

import hashlib
import io
import random
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tabench import UnavailableError, fetch_files, offline
from tabench_xu2024.archive import ArchiveMember

FOLDER = "11_New_York/03_AequilibraE_results"
FILES = {name: random.Random(name).randbytes(200_000) for name in ("network.csv", "od_demand.aem")}
FILLER = random.Random(0).randbytes(3_000_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, self.server.body
        if self.path == "/files/1":  # Each signed address works once.
            server.signed += 1
            return self.answer(302, b"", Location=f"/signed/{server.signed}")
        if self.path != f"/signed/{server.signed}":
            return self.answer(403, b"")
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            return self.answer(fault, b"")
        if not server.ranges or "Range" not in self.headers or fault == "whole":
            server.whole += "Range" not in self.headers
            return self.answer(200, body[::-1] if fault == "corrupt" else body)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = body[first : last + 1]
        server.sent += len(part)
        part = {"short": part[:-1], "corrupt": part[::-1]}.get(fault, part)
        return self.answer(206, part, **{"Content-Range": f"bytes {first}-{last}/{len(body)}"})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *args):
        pass


def zipped(folder=FOLDER, files=FILES):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("02_Seattle/03_AequilibraE_results/network.csv", FILLER)
        archive.writestr(f"__MACOSX/{folder}/._network.csv", "resource fork")
        archive.writestr("11_New_York/01_Input_data/network.csv", "another file of that name")
        for name, data in files.items():
            archive.writestr(f"{folder}/{name}", data, zipfile.ZIP_DEFLATED)
        archive.writestr("13_Boston/03_AequilibraE_results/network.csv", FILLER)
    return stream.getvalue()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TABENCH_CACHE", str(tmp_path))
    monkeypatch.delenv("TABENCH_MIRROR", raising=False)
    monkeypatch.setattr("tabench.fetch.PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.ranges, server.faults = zipped(), True, []
        server.signed = server.sent = server.whole = 0
        server.kept = tmp_path / "data/xu2024/archive.zip"
        server.members = [
            ArchiveMember(
                f"http://127.0.0.1:{server.server_port}/files/1#{FOLDER}/{name}",
                f"xu2024/{FOLDER}/{name}",
                f"sha256:{hashlib.sha256(data).hexdigest()}",
            )
            for name, data in FILES.items()
        ]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetched(server):
    return {path.name: path.read_bytes() for path in fetch_files(server.members)}


@pytest.mark.parametrize(
    "folder", [FOLDER, "Data set v4/11_new york/03_AEQUILIBRAE_Results", "NewYork"]
)
def test_only_the_members_are_fetched_however_their_folders_are_spelt(server, folder):
    server.body = zipped(folder)

    assert fetched(server) == FILES
    assert server.sent < len(FILLER) / 3
    assert not server.whole
    requests = server.signed
    assert fetched(server) == FILES
    assert server.signed == requests


def test_a_server_that_ignores_ranges_sends_the_archive_once(server):
    server.ranges = False

    assert fetched(server) == FILES
    assert server.whole == 1


def test_a_damaged_archive_is_not_kept(server):
    server.ranges, server.faults = False, [None, "corrupt"]

    assert fetched(server) == FILES
    assert server.kept.read_bytes() == server.body


@pytest.mark.parametrize("fault", [503, "short", "corrupt", "whole"])
@pytest.mark.parametrize("request_number", range(7))
def test_a_passing_fault_at_any_request_is_overcome(server, fault, request_number):
    server.faults = [None] * request_number + [fault]

    assert fetched(server) == FILES


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (zipped(files={"network.csv": b"edited"}), "does not match the checksum"),
        (zipped(files={"network.csv": FILES["network.csv"]}), "has no such member"),
        (b"<html>Please sign in to go on.</html>", "the archive cannot be read"),
    ],
    ids=["changed", "missing", "no zip"],
)
@pytest.mark.parametrize("ranges", [True, False])
def test_a_wrong_archive_is_refused_with_its_cause(server, body, cause, ranges):
    server.body, server.ranges = body, ranges

    with pytest.raises(UnavailableError, match=cause):
        fetched(server)
    assert not server.members[1].path.exists()
    assert not server.kept.exists()


def test_offline_makes_no_request(server):
    with offline(), pytest.raises(UnavailableError, match="downloads are off"):
        fetched(server)
    assert server.signed == 0
