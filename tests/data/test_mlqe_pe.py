import functools
import hashlib
import http.server
import io
import statistics
import tarfile
import threading

import pytest

from qe import InputError
from qe.data import mlqe_pe as module
from qe.data.reader import Data

HEADER = "index\toriginal\ttranslation\tscores\tmean\tz_scores\tz_mean\tmodel_scores\n"
ARCHIVES = {
    "data/direct-assessments/dev/et-en-dev.tar.gz": {
        "dev.eten.df.short.tsv": HEADER
        + '5\tTere, maailm!\t"Hello, world!\t[80]\t80.0\t[0.5]\t0.5\t-0.2\n'
        + "6\tJah\tYes\t[10]\t10.0\t[-1]\t-1\t-0.3\n",
        "word-probas/word_probas.dev.eten": "-0.1 -0.3\n-0.3 -0.3\n",
        "word-probas/mt.dev.eten": "Hello\nYes\n",
    },
    "data/post-editing/dev/et-en-dev.tar.gz": {
        "dev.src": "Tere , maailm !\nJah\n",
        "dev.mt": '" Hello ,  world !\nSomething else\n',
        "dev.pe": "Hello , world !\nYes\n",
        "dev.hter": "0.25\n1.0\n",
        "dev.tags": "OK BAD" + " OK" * 9 + "\nOK BAD OK BAD OK\n",
        "dev.source_tags": "OK OK OK OK\nBAD\n",
    },
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves made-up archives in MLQE-PE's layout; yields the paths that were asked for."""
    for name, files in ARCHIVES.items():
        path = tmp_path / "site" / name
        path.parent.mkdir(parents=True)
        with tarfile.open(path, "w:gz") as archive:
            for filename, text in files.items():
                member = tarfile.TarInfo(f"et-en-dev/{filename}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        monkeypatch.setitem(module.CHECKSUMS, name, hashlib.sha256(path.read_bytes()).hexdigest())
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(module, "URL", f"http://127.0.0.1:{site.server_port}/")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("QE_DATA_DIR", raising=False)
        monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path / "cache"))
        yield asked
        site.shutdown()


def test_it_is_downloaded_once_with_all_labels_on_the_raw_rows(server):
    first, second = Data("mlqe-pe:et-en:dev")
    assert (first.id, first.pair, first.translation) == ("5", "et-en", '"Hello, world!')
    assert (first.score, first.hter, first.log_probs) == (0.5, 0.25, (-0.1, -0.3))
    assert first.extras == {"raw_score": 80.0}
    assert first.words == ((0, 1), (1, 6), (6, 7), (8, 13), (13, 14))
    assert first.tags == (True, False, False, False, False)
    assert (second.score, second.tags, second.source_tags) == (-1, None, (True,))
    list(Data("mlqe-pe:et-en:dev"))
    assert len(server) == 2


def test_a_download_that_differs_is_refused_and_not_kept(server, tmp_path):
    (tmp_path / "site" / next(iter(ARCHIVES))).write_bytes(b"something else")
    with pytest.raises(InputError, match=r"(?s)SHA256.*QE_DATA_DIR"):
        Data("mlqe-pe:et-en:dev")
    assert not [path for path in (tmp_path / "cache/mlqe-pe/data").rglob("*") if path.is_file()]


def test_a_mistyped_name_lists_the_choices():
    with pytest.raises(InputError, match=r"et-en.*train, dev, test"):
        Data("mlqe-pe:en-et:dev")


def test_the_real_data_is_whole(mlqe_pe):
    rows = list(Data("mlqe-pe:all:dev"))
    assert len(rows) == 7000
    assert all(None not in (r.score, r.hter, r.log_probs, r.source_tags) for r in rows)
    assert {row.pair for row in rows if row.tags is None} == {"en-de"}
    assert sum(row.tags is None for row in rows) < 10


def test_log_probabilities_are_on_the_right_rows(mlqe_pe):
    rows = list(Data("mlqe-pe:et-en:test"))
    means = [statistics.fmean(row.log_probs) for row in rows]
    correlation = statistics.correlation(means, [row.score for row in rows])
    assert correlation == pytest.approx(0.4870, abs=0.005)  # Wang et al., Table 6
