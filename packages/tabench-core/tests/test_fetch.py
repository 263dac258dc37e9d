"""The fetcher, against a server on the loopback interface."""

import hashlib
import logging
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tabench import InputError, RemoteFile, fetch, fetch_files

BODY = b"hello world\n"
SHA256 = f"sha256:{hashlib.sha256(BODY).hexdigest()}"
BLOB = "git-blob:3b18e512dba79e4c8300dd08aeb37f8e728b8dad"  # From `git hash-object`.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        answer = self.server.script.pop(0) if self.server.script else "whole"
        if answer == "silent":
            self.server.release.wait(20)
            return
        if answer == "held":
            self.server.release.wait(20)
        if isinstance(answer, int):
            self.send_error(answer)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"truncated": BODY[:5], "corrupt": BODY.upper()}.get(answer, BODY))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TABENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TABENCH_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetch, "PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.script, server.release = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.file = RemoteFile(f"{server.url}/origin.txt", "set/a b.txt", SHA256)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.release.set()
        server.shutdown()


def stored(file):
    return [path.name for path in file.path.parent.iterdir() if path.suffix != ".lock"]


@pytest.mark.parametrize("checksum", [SHA256, BLOB])
def test_fetches_once_and_cites_once(server, caplog, checksum):
    file = RemoteFile(server.file.url, "set/a.txt", checksum)
    caplog.set_level(logging.INFO, "tabench")

    paths = [fetch_files([file], notice="Cite us.")[0] for _ in range(2)]

    assert [path.read_bytes() for path in paths] == [BODY, BODY]
    assert server.paths == ["/origin.txt"]
    assert caplog.messages == ["Cite us."]


@pytest.mark.parametrize("fault", ["truncated", "corrupt", 503, 429])
def test_a_passing_fault_is_retried(server, fault):
    server.script = [fault, fault]

    assert fetch_files([server.file])[0].read_bytes() == BODY


@pytest.mark.parametrize(
    ("fault", "cause", "attempts"),
    [("truncated", "broke off|checksum", 3), ("corrupt", "checksum", 3), (404, "404", 1)],
)
def test_a_lasting_fault_is_named_and_leaves_nothing(server, fault, cause, attempts):
    server.script = [fault] * 9

    with pytest.raises(InputError, match=cause):
        fetch_files([server.file])

    assert len(server.paths) == attempts
    assert stored(server.file) == []


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr(fetch, "TIMEOUT", 0.05)
    server.script = ["silent"] * 3

    with pytest.raises(InputError, match="silent"):
        fetch_files([server.file])


def test_an_oversized_answer_is_dropped(server, monkeypatch):
    monkeypatch.setattr(fetch, "MAX_BYTES", 5)

    with pytest.raises(InputError, match="larger than 5 bytes"):
        fetch_files([server.file])


def test_a_long_download_shows_progress_on_stderr(server, monkeypatch, capsys):
    monkeypatch.setattr(fetch, "_QUIET_SECONDS", 0)

    fetch_files([server.file])

    printed = capsys.readouterr()
    assert printed.out == ""
    assert "Fetching a b.txt" in printed.err


def test_a_damaged_cached_file_is_fetched_again(server):
    fetch_files([server.file])[0].write_bytes(b"hello")

    assert fetch_files([server.file])[0].read_bytes() == BODY


def test_offline_names_every_file_and_uses_them_once_placed(server):
    files = [server.file, RemoteFile(f"{server.url}/second", "set/second", BLOB)]
    server.shutdown()
    server.server_close()

    with pytest.raises(InputError, match="cannot be reached") as caught:
        fetch_files(files)

    for file in files:
        assert file.url in caught.value.remedy
        assert str(file.path) in caught.value.remedy
        file.path.write_bytes(BODY)
    assert fetch_files(files) == [file.path for file in files]


def test_a_mirror_url_replaces_the_origin(server, monkeypatch):
    monkeypatch.setenv("TABENCH_MIRROR", f"{server.url}/mirror/")

    fetch_files([server.file])

    assert server.paths == ["/mirror/set/a%20b.txt"]


def test_a_mirror_password_is_never_shown(server, monkeypatch):
    monkeypatch.setenv("TABENCH_MIRROR", server.url.replace("//", "//me:secret@"))
    server.script = [403]

    with pytest.raises(InputError, match="403") as caught:
        fetch_files([server.file])

    assert "secret" not in str(caught.value)


def test_a_mirror_folder_is_checked_and_never_falls_back(server, monkeypatch, tmp_path):
    monkeypatch.setenv("TABENCH_MIRROR", str(tmp_path))
    (tmp_path / "set").mkdir()
    with pytest.raises(InputError, match="there is no file"):
        fetch_files([server.file])
    (tmp_path / "set/a b.txt").write_bytes(b"other")
    with pytest.raises(InputError, match="checksum"):
        fetch_files([server.file])
    (tmp_path / "set/a b.txt").write_bytes(BODY)

    assert fetch_files([server.file])[0].read_bytes() == BODY
    assert server.paths == []


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").write_text("a file")

    with pytest.raises(InputError, match="TABENCH_CACHE"):
        fetch_files([server.file])


def test_two_processes_share_one_download(server):
    server.script = ["held"]
    code = (
        f"from tabench import RemoteFile, fetch_files; print(flush=True);"
        f"print(fetch_files([{server.file!r}])[0].read_bytes())"
    )
    command = [sys.executable, "-c", code]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    threading.Timer(0.5, server.release.set).start()

    assert [process.communicate()[0].strip() for process in processes] == [repr(BODY)] * 2
    assert len(server.paths) == 1
    assert stored(server.file) == ["a b.txt"]


@pytest.mark.parametrize(("place", "checksum"), [("../a", BLOB), ("/a", BLOB), ("a", "md5:00")])
def test_a_bad_declaration_is_refused(place, checksum):
    with pytest.raises(ValueError, match=r"mirror_path|checksum"):
        RemoteFile("http://127.0.0.1/a", place, checksum)
