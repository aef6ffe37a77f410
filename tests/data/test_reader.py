import csv
import gzip
import io
import json
import sys

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qe import InputError
from qe.data.reader import Data, ReadOptions

ROWS = [("The cat sleeps.", "Die Katze schläft."), ("Yes, 3; 4", "Ja, 3; 4")]
TSV = "source\ttranslation\n" + "".join(f"{s}\t{t}\n" for s, t in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.tsv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(Data(str(tmp_path / name), ReadOptions(**options)))

    return read


def texts(segments):
    return [(segment.source, segment.translation) for segment in segments]


def spreadsheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([("source", "translation"), *rows])
    return text.getvalue()


SAME_ROWS = {
    "plain.tsv": TSV,
    "mark.tsv": "\ufeff" + TSV,
    "crlf.tsv": TSV.replace("\n", "\r\n"),
    "cr.tsv": TSV.replace("\n", "\r"),
    "mixed.tsv": TSV.replace("\n", "\r\n", 1),
    "unended.tsv": TSV.rstrip(),
    "blank-rows.tsv": "\n" + TSV.replace("\n", "\n\n\t\n"),
    "empty-last-column.tsv": TSV.replace("\n", "\t\n"),
    "CAPITALS.TSV": TSV.replace("source\ttranslation", " SRC \tMT "),
    "order.tsv": "target\toriginal\n" + "".join(f"{t}\t{s}\n" for s, t in ROWS),
    "wrapped.tsv": spreadsheet(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "commas.csv": spreadsheet(ROWS),
    "semicolons.csv": spreadsheet(ROWS, delimiter=";"),
    "rows.jsonl": "".join(json.dumps({"src": s, "mt": t}) + "\n\n" for s, t in ROWS),
    "packed.tsv.gz": gzip.compress(TSV.encode()),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_a_file_as_people_save_it_gives_the_same_rows(read, name):
    assert texts(read(SAME_ROWS[name], name)) == ROWS


@pytest.mark.parametrize("compress", [False, True])
def test_parquet(read, compress):
    sink = io.BytesIO()
    columns = {"src": ["a b"], "mt": ["c"], "id": [7], "tags": [["BAD"]], "log_probs": [[-1.5]]}
    pyarrow.parquet.write_table(pyarrow.table(columns), sink)
    content = gzip.compress(sink.getvalue()) if compress else sink.getvalue()
    (row,) = read(content, "data.parquet" + ".gz" * compress)
    assert (row.source, row.id, row.tags, row.log_probs) == ("a b", "7", (True,), (-1.5,))


@pytest.mark.parametrize("name", ["plain.tsv", "commas.csv", "rows.jsonl"])
def test_standard_input_can_be_read_twice(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAME_ROWS[name].encode())))
    data = Data("-")
    assert texts(data) == texts(data) == ROWS


@pytest.mark.parametrize(
    "rows",
    [
        [('"Wait, he said', "„Warte, sagte er"), ("b", "c")],
        [('"Hello"', '"Hallo"'), ("b", "c")],
        [("a", '"It starts here'), ("b", 'and ends here"')],
        [('He said "no"', '""'), ('"a ""b"" c"', "d")],
    ],
)
def test_quotes_in_a_plain_tsv_are_text(read, rows):
    assert texts(read("src\tmt\n" + "".join(f"{s}\t{t}\n" for s, t in rows))) == rows


@pytest.mark.parametrize("cell", ['He said "no"', "two\nlines", "a\ttab"])
@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";")])
def test_a_spreadsheets_wrapping_is_undone(read, cell, name, delimiter):
    rows = [(cell, "x"), ("y", cell)]
    assert texts(read(spreadsheet(rows, delimiter=delimiter), name)) == rows


def test_quoting_can_be_overridden(read):
    assert read('src\tmt\n"a"\tb\n', quoting="spreadsheet")[0].source == "a"
    assert read('src\tmt\n"a ""b"""\tc\n', quoting="none")[0].source == '"a ""b"""'


@pytest.mark.parametrize("text", ["NA", "null", "None", "nan", "007", "1e5", "TRUE"])
def test_text_that_looks_like_a_value_stays_text(read, text):
    (row,) = read(f"id,source,translation\n{text},{text},{text}\n", "a.csv")
    assert row.id == row.source == row.translation == text


def test_a_json_number_is_text_as_written(read):
    (row,) = read('{"id": 1.10, "source": 1e5, "translation": 42}', "a.jsonl")
    assert (row.id, row.source, row.translation) == ("1.10", "1e5", "42")


@pytest.mark.parametrize("character", ["\u2028", "\x85", "\f", "\r"])
@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_other_line_breaks_are_part_of_a_segment(read, character, name, separator):
    content = f"src{separator}mt\na{character}b{separator}c\n"
    assert texts(read(content, name)) == [(f"a{character}b", "c")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    line = 2 if encoding == "cp1252" else 1
    with pytest.raises(InputError, match=rf"line {line}.*--encoding"):
        read(TSV.encode(encoding))
    assert texts(read(TSV.encode(encoding), encoding=encoding)) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Hello\tHallo\n", r"read as: 'Hello', 'Hallo'.*--columns"),
        ("My export\nsrc\tmt\na\tb\n", "line 1.*read as: 'My export'"),
        ("source\tnotes\na\tb\n", "no translation column"),
        ("source\tmt\ttarget\na\tb\tc\n", "'mt' and 'target' could both be the translation"),
        ("src\tmt\tmt\na\tb\tc\n", "could both be the translation"),
        ("src\tmt\na\tb\nc\td\te\n", "line 3: 3 cells, but the header has 2"),
        ("src\tmt\na\n", "line 2: 1 cells"),
        ("src\tmt\t\na\tb\tc\n", "line 2: 3 cells"),
        *(
            (f"src\tmt\tscore\na\tb\t1\na\tb\t{label}\n", "line 3: score is")
            for label in ("n/a", "#DIV/0!", "NaN", "inf", "1e999", "1,234.5", "1_0")
        ),
        (
            "src\tmt\ttags\na\tb c\tOK OK OK\n",
            "line 2: tags has 3 tags for 2 words; expected 2 or 5",
        ),
        ("src\tmt\ttags\na\tb\tFINE\n", "must be OK or BAD"),
        ("src\tmt\ttokens\na\tone text\tquite another\n", "line 2: the tokens"),
        ("src\tmt\n" + "a" * 20_001 + "\tb\n", "line 2: the source has 20,001 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'src,mt\n"never closed,b\nc,d\n', "line 2: a quoted cell"),
        ("a.jsonl", '{"src": "a", "mt": "b"}\n{"src": "a"', "line 2: not JSON"),
        ("a.jsonl", '{"src": "a", "mt": "b"}\n{"src": "a"}', "line 2: no translation"),
        ("a.jsonl", '["a", "b"]', "not a JSON object"),
        ("a.jsonl", '{"src": "a", "mt": "b", "score": NaN}', "not a finite number"),
        ("a.jsonl", '{"src": "\\ud83d", "mt": "b"}', "half of a UTF-16"),
        ("a.tsv.gz", gzip.compress(TSV.encode(), mtime=0)[:-9], "not a whole gzip"),
        ("a.parquet", "src\tmt\n", "not a whole Parquet"),
        ("a.txt", "one line\n", "must end in"),
    ],
)
def test_a_damaged_file_is_named(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_header_alone_is_no_rows(read):
    assert read("source\ttranslation\n") == []


def test_labels(read):
    first, second = read(
        "lp\tsrc\tmt\tda\thter\ttags\tnote\nen-de\ta\tb c\t-0,5\t\tOK BAD OK OK BAD\tx\n"
        "\ta\tb\t\t.25\t\t\n"
    )
    assert (first.id, first.pair, first.score, first.hter) == ("0", "en-de", -0.5, None)
    assert (first.tags, first.gap_tags) == ((True, False), (False, False, True))
    assert first.extras == {"note": "x"}
    assert (second.id, second.score, second.hter, second.tags) == ("1", None, 0.25, None)


def test_tokens_are_found_in_the_raw_text(read):
    (row,) = read("src\tmt\ttokens\ttags\na\tIt’s here.\tIt 's here .\tOK BAD OK OK\n")
    assert [row.translation[start:end] for start, end in row.words] == ["It", "’s", "here", "."]


def test_columns_by_name_and_by_number(read):
    content = "English\ttarget\tGerman\na\tb\tc\n"
    (row,) = read(content, columns="source=english,translation=3")
    assert (row.source, row.translation, row.extras) == ("a", "c", {"target": "b"})


def test_columns_by_number_alone_lose_no_row_to_a_header(read):
    assert texts(read("a\tb\nc\td\n", columns="source=1,translation=2")) == [("a", "b"), ("c", "d")]
    assert texts(read("mt\tsrc\nc\td\n", columns="source=1,translation=2")) == [("c", "d")]


def test_parallel_files_keep_blank_lines_and_must_be_equally_long(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.en").write_text("one\ntwo\nthree\n")
    (tmp_path / "a.de").write_text("eins\n\ndrei")
    (tmp_path / "short.de").write_text("eins\n")
    assert texts(Data("a.en,a.de")) == [("one", "eins"), ("two", ""), ("three", "drei")]
    with pytest.raises(InputError, match=r"a.en has 3, short.de has 1"):
        list(Data("a.en,short.de"))


def test_a_wmt_prefix_takes_the_files_that_exist(tmp_path):
    for extension, line in {"src": "a b", "mt": "c", "da": "0.5", "tags": "OK BAD OK"}.items():
        (tmp_path / f"dev.{extension}").write_text(line + "\n")
    first, second = Data([str(tmp_path / "dev")] * 2)
    assert (first.score, first.hter, first.tags) == (0.5, None, (True,))
    assert second.id == "1"


visible = st.text(st.characters(codec="utf-8", exclude_characters="\r")).filter(str.strip)


@given(st.lists(st.tuples(visible, visible), max_size=5), st.sampled_from("\t,;"))
def test_any_text_survives_a_spreadsheet(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / ("any.tsv" if delimiter == "\t" else "any.csv")
    path.write_bytes(spreadsheet(rows, delimiter=delimiter).encode())
    assert texts(Data(str(path))) == rows
