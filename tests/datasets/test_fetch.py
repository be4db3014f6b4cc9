import hashlib
import os
import re
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, repeat

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from fastsda.datasets import (
    _download,
    fetch_amazon4,
    fetch_amazon4_terms,
    fetch_amazon25,
    fetch_mtl16,
    fetch_sentences,
)

YELP = "".join(f"Sentence {i}.\t{i % 2}\n" for i in range(10)).encode()


class Handler(BaseHTTPRequestHandler):
    """Each request takes the next of the server's faults: a name, a status, or a status and a Retry-After."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        server.clients.add(self.client_address)
        fault = next(server.faults, None)
        self.close_connection = fault in ("silent", "dropped", "cut", "stalled")
        if fault not in ("silent", "dropped"):
            status, *pause = fault if isinstance(fault, tuple) else [fault if isinstance(fault, int) else 200]
            body = server.files[self.path] if status == 200 and fault != "wrong" else b"<html>Sorry</html>"
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            if pause:
                self.send_header("Retry-After", *pause)
            self.end_headers()
            self.wfile.write(body[:-5] if fault in ("cut", "stalled") else body)
        if fault in ("silent", "stalled"):
            server.finished.wait()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serve on loopback, and point the whole registry there and the data home at an empty folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.clients = {}, [], set()
        server.faults, server.finished = iter(()), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        for dataset in _download.registry():
            monkeypatch.setitem(
                _download.registry(), dataset, {"url": f"{server.url}/{dataset}/", "sha256": {}}
            )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FASTSDA_DATA", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def publish(server):
    def publish(dataset, files):
        for name, content in files.items():
            server.files[f"/{dataset}/{name}"] = content
            _download.registry()[dataset]["sha256"][name] = hashlib.sha256(content).hexdigest()

    return publish


@pytest.fixture
def yelp(publish, tmp_path):
    """Publish two domains, and return where the file of one is cached."""
    publish("sentences", {"yelp_labelled.txt": YELP, "imdb_labelled.txt": YELP})
    return tmp_path / "sentences" / "yelp_labelled.txt"


@pytest.fixture
def pauses(monkeypatch):
    """The seconds of each pause, which takes no time."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def assert_canonical(X):
    assert isinstance(X, sp.csr_array)
    assert (X.dtype, X.indices.dtype, X.indptr.dtype) == (np.float32, np.int32, np.int32)
    assert X.has_canonical_format


class TestDownload:
    def test_fetches_only_what_is_asked_once_and_quietly(self, server, yelp, tmp_path, caplog, capsys):
        for _ in range(2):
            assert list(fetch_sentences(domains=["yelp"])) == ["yelp"]
        assert server.requests == ["/sentences/yelp_labelled.txt"]
        assert files_under(tmp_path) == [yelp]
        assert yelp.read_bytes() == YELP
        assert (capsys.readouterr(), caplog.messages) == (("", ""), [])

    def test_files_share_a_connection(self, server, yelp):
        fetch_sentences(domains=["imdb", "yelp"])
        assert (len(server.requests), len(server.clients)) == (2, 1)

    def test_a_file_has_the_usual_permissions(self, yelp, tmp_path):
        fetch_sentences(domains="yelp")
        (tmp_path / "ordinary").touch()
        assert os.stat(yelp).st_mode == os.stat(tmp_path / "ordinary").st_mode

    def test_data_home(self, yelp, tmp_path, monkeypatch):
        fetch_sentences(domains="yelp", data_home=tmp_path / "given")
        monkeypatch.delenv("FASTSDA_DATA")
        for variable in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(variable, str(tmp_path))
        fetch_sentences(domains="yelp")
        assert {path.parents[1].name for path in files_under(tmp_path)} == {"given", "fastsda_data"}

    @pytest.mark.parametrize(
        ("faults", "expected"),
        [
            ([(429, "7"), (503, "60")], [7, 60]),
            ([429, 503, 502, 429], [1, 2, 4, 8]),
            ([(503, "soon")], [1]),
            (["dropped", "dropped"], [1, 2]),
            (["cut", "wrong"], [1, 2]),
            ([(429, "7"), "cut", (429, "9")], [7, 2, 9]),
        ],
        ids=str,
    )
    def test_a_passing_fault_is_waited_out(self, server, yelp, tmp_path, pauses, faults, expected):
        server.faults = iter(faults)
        fetch_sentences(domains="yelp")
        assert (pauses, len(server.requests)) == (expected, len(faults) + 1)
        assert [path.read_bytes() for path in files_under(tmp_path)] == [YELP]

    def test_faults_of_several_kinds_share_one_count(self, server, yelp, pauses):
        server.faults = cycle([503, "dropped", "cut"])
        with pytest.raises(OSError, match="could not be downloaded"):
            fetch_sentences(domains="yelp")
        assert (pauses, len(server.requests)) == ([1, 2], 3)

    def test_retry_after_may_be_a_date(self, server, yelp, pauses):
        server.faults = iter([(503, formatdate(time.time() + 100, usegmt=True))])
        fetch_sentences(domains="yelp")
        assert pauses == [pytest.approx(100, abs=20)]

    @pytest.mark.parametrize(
        ("fault", "cause", "n_requests"),
        [
            (404, "404", 1),
            (429, "429", 7),
            (503, "503", 7),
            ((429, "3600"), "pause of 60 minutes", 1),
            ("wrong", "something else", 3),
            ("cut", "IncompleteRead", 3),
            ("dropped", "without response", 3),
            ("silent", "timed out", None),
            ("stalled", "timed out", None),
        ],
        ids=str,
    )
    def test_failure_says_what_to_do_and_leaves_nothing(
        self, server, yelp, tmp_path, monkeypatch, pauses, fault, cause, n_requests
    ):
        server.faults = repeat(fault)
        if cause == "timed out":
            monkeypatch.setattr(_download, "STALL_SECONDS", 0.05)
        with pytest.raises(OSError, match=f"could not be downloaded: .*{cause}") as caught:
            fetch_sentences(domains="yelp")
        assert f"{server.url}/sentences/{yelp.name} in the folder {yelp.parent}" in str(caught.value)
        assert n_requests in (None, len(server.requests))
        assert not files_under(tmp_path)

    def test_a_server_that_cannot_be_reached_is_not_waited_for(self, yelp, pauses):
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            _download.registry()["sentences"]["url"] = f"http://127.0.0.1:{unheard.getsockname()[1]}/"
            with pytest.raises(OSError, match="could not be downloaded"):
                fetch_sentences(domains="yelp")
        assert not pauses

    def test_a_second_call_goes_on_where_the_first_failed(self, server, yelp):
        server.faults = iter([None, 404])
        with pytest.raises(OSError, match="404"):
            fetch_sentences(domains=["imdb", "yelp"])
        fetch_sentences(domains=["imdb", "yelp"])
        assert [path.split("/")[-1][:4] for path in server.requests] == ["imdb", "yelp", "yelp"]

    def test_interrupt_leaves_nothing(self, yelp, tmp_path, monkeypatch):
        def interrupt(*args):
            raise KeyboardInterrupt

        monkeypatch.setattr(os, "replace", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fetch_sentences(domains="yelp")
        assert not files_under(tmp_path)

    def test_corrupt_cache_is_reported_or_replaced(self, yelp):
        yelp.parent.mkdir()
        yelp.write_bytes(YELP[:-1])
        with pytest.raises(OSError, match="is corrupt"):
            fetch_sentences(domains="yelp", download_if_missing=False)
        fetch_sentences(domains="yelp")
        assert yelp.read_bytes() == YELP

    def test_download_can_be_forbidden(self, server, yelp):
        with pytest.raises(FileNotFoundError, match=r"is missing\. Pass download_if_missing=True"):
            fetch_sentences(domains="yelp", download_if_missing=False)
        assert not server.requests

    def test_unusable_data_home(self, yelp, tmp_path):
        (tmp_path / "a_file").touch()
        with pytest.raises(OSError, match="writable folder"):
            fetch_sentences(domains="yelp", data_home=tmp_path / "a_file")

    @pytest.mark.parametrize("domains", [["yelp", "yolp"], []])
    def test_bad_domains(self, server, domains):
        with pytest.raises(ValueError, match="Choose from: amazon_cells, imdb, yelp"):
            fetch_sentences(domains=domains)
        assert not server.requests


class TestFormats:
    @pytest.mark.parametrize(("binary", "value"), [(False, 3), (True, 1)])
    def test_amazon4(self, publish, binary, value):
        publish("amazon4", {"dvd_train.svmlight": b"1 0:3 4999:1\n-1 \n", "dvd_test.svmlight": b"-1 7:1\n"})
        dvd = fetch_amazon4(domains="dvd", binary=binary)["dvd"]
        assert_canonical(dvd.X_train)
        assert_array_equal(dvd.X_train.toarray()[:, [0, 4999]], [[value, 1], [0, 0]])
        assert_array_equal(dvd.y_train, [1, 0])
        assert (dvd.X_test.shape, dvd.X_test[0, 7], dvd.X_unlabeled) == ((1, 5000), 1, None)

    @pytest.mark.parametrize("line", [b"2 0:1\n", b"1 5000:1\n", b"1 0:x\n"])
    def test_amazon4_malformed(self, publish, line):
        publish("amazon4", {"dvd_train.svmlight": line, "dvd_test.svmlight": b"1 0:1\n"})
        with pytest.raises(ValueError, match=r"dvd_train\.svmlight: expected"):
            fetch_amazon4(domains="dvd")

    def test_amazon4_terms(self, publish):
        publish(
            "amazon4_terms",
            {
                "dvd/negative.review": b"zoo:1 dull:1 the:2 #label#:negative\n" * 5,
                "dvd/positive.review": "the:1 olé:1 so_fun:2 #label#:positive\n".encode() * 5,
            },
        )
        dvd = fetch_amazon4_terms(domains="dvd")["dvd"]
        assert list(dvd.feature_names) == ["the", "so_fun", "dull", "olé", "zoo"]
        assert_canonical(dvd.X_train)
        assert_array_equal(dvd.X_train.toarray(), np.array([[2, 0, 1, 0, 1], [1, 2, 0, 1, 0]])[dvd.y_train])
        assert sorted(dvd.y_test) == [0, 1]

        dvd = fetch_amazon4_terms(domains="dvd", max_features=3, binary=True)["dvd"]
        assert list(dvd.feature_names) == ["the", "so_fun", "dull"]
        assert_array_equal(dvd.X_test.toarray(), np.array([[1, 0, 1], [1, 1, 0]])[dvd.y_test])
        with pytest.raises(ValueError, match="max_features"):
            fetch_amazon4_terms(domains="dvd", max_features=0)

    @pytest.mark.parametrize("line", [b"a:1", b"a:1 #label#:fine", b"a 1:2:3 #label#:positive", b""])
    def test_amazon4_terms_malformed(self, publish, line):
        good = b"a:1 #label#:positive\n"
        publish("amazon4_terms", {"dvd/negative.review": good + line + b"\n", "dvd/positive.review": good})
        with pytest.raises(ValueError, match=r"dvd/negative\.review, line 2: expected"):
            fetch_amazon4_terms(domains="dvd")

    def test_amazon25(self, publish):
        publish(
            "amazon25",
            {
                "baby.t2.train": b"extra\t1\ntested\t1\nfine\t1\n",
                "baby.t4.dev": b"poor\t-1\nfine\t1\n",
                "baby.t4.test": b"tested\t-1\ntested\t-1\n",
                "baby.t4.train": b"fine\t1\ntested\t-1\n",
                "baby.t5.test": b"extra\t-1\nmore\t-1\n",
                "music.t4.dev": YELP.replace(b"\t0", b"\t-1"),
                "tools_hardware.t4.test": b"tiny\t1\n",
            },
        )
        data = fetch_amazon25()
        assert list(data) == ["baby", "music"]
        baby = data["baby"]
        assert (baby.X_train, baby.X_test, baby.X_unlabeled) == (
            ["poor", "fine"],
            ["tested"],
            ["extra", "more"],
        )
        assert (list(baby.y_train), list(baby.y_test)) == ([0, 1], [0])
        assert (len(data["music"].X_train), len(data["music"].X_test)) == (8, 2)
        assert fetch_amazon25(domains="tools_hardware")["tools_hardware"].X_test == ["tiny"]

    def test_mtl16(self, publish):
        for name, encoding, cut in [("MR", "cp1252", b""), ("dvd", "utf-8", b"\xef\xbf")]:
            files = {
                f"{name}.task.train": "1\tcliché\n0\tleak\n0\t".encode(encoding) + cut + b"\n",
                f"{name}.task.test": b"0\tleak\n",
                f"{name}.task.unlabel": "Well…\n".encode(encoding),
            }
            publish("mtl16", files)
        data = fetch_mtl16()
        assert data["MR"].X_train == ["cliché", "leak", ""]
        assert data["dvd"].X_train == ["cliché", "leak", "\N{REPLACEMENT CHARACTER}"]
        assert data["MR"].X_unlabeled == data["dvd"].X_unlabeled == ["Well…"]
        clean = fetch_mtl16(drop_leaked=True)["MR"]
        assert (clean.X_train, list(clean.y_train), clean.X_test) == (["cliché", ""], [1, 0], ["leak"])

    def test_sentences_ignore_quotes_and_odd_line_breaks(self, publish):
        publish("sentences", {"imdb_labelled.txt": YELP + '"One\x85line.  \t1\n'.encode()})
        imdb = fetch_sentences(domains="imdb")["imdb"]
        labels = dict(zip(imdb.X_train + imdb.X_test, [*imdb.y_train, *imdb.y_test], strict=True))
        assert labels == {'"One\x85line.': 1} | {f"Sentence {i}.": i % 2 for i in range(10)}

    @pytest.mark.parametrize("line", [b"No label\n", b"Text\t2\n", b"Two\ttabs\t1\n", b"\n"])
    def test_sentences_malformed(self, publish, line):
        publish("sentences", {"imdb_labelled.txt": YELP + line})
        with pytest.raises(ValueError, match=r"imdb_labelled\.txt, line 11: expected text, a tab"):
            fetch_sentences(domains="imdb")

    def test_split_depends_on_the_seed_alone(self, yelp):
        alone = fetch_sentences(domains="yelp")["yelp"].X_train
        assert alone == fetch_sentences(domains=["imdb", "yelp"])["yelp"].X_train
        assert alone != fetch_sentences(domains="yelp", random_state=1)["yelp"].X_train


def cached(fetch, **options):
    try:
        return fetch(download_if_missing=False, **options)
    except FileNotFoundError:
        pytest.skip("the data set is not in the data home")


@pytest.mark.slow
class TestRealData:
    def test_registry_is_pinned(self):
        for entry in _download.registry().values():
            assert re.fullmatch(r"https://.+/[0-9a-f]{40}/.+/", entry["url"])
            assert all(re.fullmatch("[0-9a-f]{64}", checksum) for checksum in entry["sha256"].values())

    def test_amazon4(self):
        data = cached(fetch_amazon4)
        assert [domain.X_test.shape[0] for domain in data.values()] == [4465, 3586, 5681, 5945]
        for domain in data.values():
            assert domain.X_train.shape == (2000, 5000)
            assert_canonical(domain.X_train)

    def test_amazon4_terms(self):
        data = cached(fetch_amazon4_terms)
        for domain in data.values():
            assert domain.X_train.shape == (1600, 473_856)
            assert_array_equal(np.bincount(domain.y_test), [200, 200])
            assert_canonical(domain.X_test)
        totals = sum(domain.X_train.sum(axis=0) + domain.X_test.sum(axis=0) for domain in data.values())
        assert (np.diff(totals) <= 0).all()

    def test_amazon25(self):
        data = cached(fetch_amazon25)
        assert len(data) == 22
        for domain in data.values():
            texts = domain.X_train + domain.X_test + domain.X_unlabeled
            assert len(set(texts)) == len(texts)
            assert len(domain.X_train) > 3 * len(domain.X_test) > 0

    def test_mtl16(self):
        data = cached(fetch_mtl16, drop_leaked=True)
        assert len(data) == 16
        for domain in data.values():
            assert len(domain.X_test) == 400
            assert not set(domain.X_train) & set(domain.X_test)

    def test_sentences(self):
        data = cached(fetch_sentences)
        assert [(len(domain.X_train), len(domain.X_test)) for domain in data.values()] == [(800, 200)] * 3
