import json
import random

import pyarrow.parquet
import pytest

from qe.data.feature_tables import METADATA_KEY, FeatureTables, GroupRecord, RowKey, write_table
from qe.data.reader import ReadOptions
from qe.data.segments import Segment
from qe.errors import InputError

FROM_LOG_PROBS = {"log_probs": True}
SAMPLED = {"nmt": {"name": "a/model", "revision": "abc"}, "seed": 1}


def ours(path, rows, column="mc_sim.mean", made=SAMPLED):
    """`rows` holds segments with their values."""
    keys, values = [RowKey.of(segment) for segment, _ in rows], [value for _, value in rows]
    record = GroupRecord("mc", made, 3.0)
    write_table(path, keys, {column: values}, {column.partition(".")[0]: record})
    return str(path)


def theirs(path, text):
    path.write_text(text, encoding="utf-8")
    return str(path)


def values(tables, *segments):
    return [segment.features for segment in tables.attach(segments, tables.select(None))]


def test_tables_join_on_both_texts_across_rows_and_columns(tmp_path):
    segments = [Segment(source, translation) for source in "abc" for translation in "xyz"]
    rows = [(segment, float(number)) for number, segment in enumerate(segments)]
    random.Random(0).shuffle(rows)
    lines = "".join(f"{s.translation},{-value},{s.source}\n" for s, value in reversed(rows))
    tables = FeatureTables(
        [
            ours(tmp_path / "1.parquet", rows[:5]),
            ours(tmp_path / "2.parquet", rows[4:]),
            theirs(tmp_path / "own.csv", "mt,minus,src\n" + lines),
        ]
    )
    assert values(tables, *segments) == [(number, -number) for number in range(9)]
    assert tables.provenance(tables.columns) == {"mc_sim": SAMPLED}
    assert (tables.seconds_a_row("mc_sim"), tables.seconds_a_row("minus")) == (0.6, None)


def test_equal_texts_get_the_p_step_of_their_own_log_probs(tmp_path):
    first, second, third = (Segment("a", "x", log_probs=(p,)) for p in (-1.0, -2.0, -3.0))
    rows = [(first, -1.0), (second, -2.0)]
    tables = FeatureTables([ours(tmp_path / "t.parquet", rows, "p_step.mean", FROM_LOG_PROBS)])
    assert values(tables, second, first) == [(-2,), (-1,)]
    with pytest.raises(InputError, match="for these texts and log_probs"):
        values(tables, third)
    with pytest.raises(InputError, match="several values"):
        values(tables, Segment("a", "x"))


def test_a_row_in_two_of_our_tables_takes_the_first_sample(tmp_path):
    row = Segment("a", "x", log_probs=(-1.0,))
    paths = [ours(tmp_path / f"{value}.parquet", [(row, value)]) for value in (0.5, 0.6)]
    assert values(FeatureTables(paths), row, Segment("a", "x")) == [(0.5,), (0.5,)]


def test_a_row_without_features_is_named_with_the_command(tmp_path):
    tables = FeatureTables([ours(tmp_path / "t.parquet", [(Segment("a", "x"), 1.0)])])
    with pytest.raises(InputError, match=r"dev.tsv, line 7: .*qe features DATA --groups mc_sim"):
        values(tables, Segment("a", "y", origin="dev.tsv, line 7"))


def test_tables_must_agree_on_how_a_group_was_made_but_not_on_where(tmp_path):
    def with_other(made):
        paths = [ours(tmp_path / "1.parquet", []), ours(tmp_path / "2.parquet", [], made=made)]
        return FeatureTables(paths).provenance(["mc_sim.mean"])

    assert with_other(SAMPLED | {"nmt": {"name": "moved", "revision": "abc"}})
    with pytest.raises(InputError, match="seed is 1 against 2"):
        with_other(SAMPLED | {"seed": 2})


def test_selecting_families_groups_and_columns(tmp_path):
    own = theirs(tmp_path / "own.tsv", "source\ttranslation\tlen.a\tlen.b\tq\na\tx\t1\t2\t3\n")
    tables = FeatureTables([own, ours(tmp_path / "t.parquet", [])])
    assert tables.select(["mc", "len.b", "len"]) == ("mc_sim.mean", "len.b", "len.a")
    assert tables.select([]) == ()
    with pytest.raises(InputError, match=r"'le'.*len, q, mc_sim"):
        tables.select(["le"])


def test_a_user_s_labels_ids_and_notes_are_not_features(tmp_path):
    text = ";id;English;German;score;note;fluency\n0;1;a;x;8;ok;0,5\n1;2;b;y;1;3;\n2;3;c;z;9;hm;2\n"
    options = ReadOptions(columns="source=English,translation=German")
    tables = FeatureTables([theirs(tmp_path / "own.csv", text)], options)
    assert values(tables, Segment("a", "x")) == [(0.5,)]
    with pytest.raises(InputError, match="no fluency"):
        values(tables, Segment("b", "y"))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("a,x,1\nb,y,NaN\nc,z,2\n", "line 3: f is 'NaN'"),
        ("a,x,1\na,x,2\n", "several values of f"),
        ("a,x,word\n", "holds no features"),
        ("", "holds no features"),
    ],
)
def test_faults_in_a_user_s_table(tmp_path, lines, expected):
    path = theirs(tmp_path / "own.csv", "source,translation,f\n" + lines)
    with pytest.raises(InputError, match=expected):
        values(FeatureTables([path]), Segment("a", "x"))


def test_a_newer_or_damaged_table_is_refused(tmp_path):
    path = ours(tmp_path / "t.parquet", [(Segment("a", "x"), 1.0)])
    table = pyarrow.parquet.read_table(path)
    newer = table.replace_schema_metadata({METADATA_KEY: json.dumps({"format": 2})})
    pyarrow.parquet.write_table(newer, path)
    with pytest.raises(InputError, match="format 2"):
        FeatureTables([path])
    (tmp_path / "t.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="not a whole feature table"):
        FeatureTables([path])
