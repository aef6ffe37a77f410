"""Whole runs of `qe features`: repeating, sharding, resuming, and awkward rows."""

import json
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from qe.data.feature_tables import FeatureTables
from qe.data.segments import Segment
from qe.features.extractor import Extractor
from qe.features.mask_filler import MaskFiller
from qe.features.translator import Translator
from tests.features.tiny_models import PAIRS

ROWS = [*PAIRS, PAIRS[0]]
SAMPLED = ("--groups", "mc", "noise_sim_pe", "noise_p_step_simple_y", "mlm_p_mask_pe")


@pytest.fixture
def models(tiny_nmt, tiny_mlm, monkeypatch):
    monkeypatch.setattr("qe.features.extractor.BLOCK_ROWS", 2)
    return "--nmt", tiny_nmt("t5"), "--mlm", tiny_mlm, "--samples", 3


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    return lambda: monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def computed(monkeypatch):
    """How many blocks each group has been computed for."""
    counts, compute = Counter(), Extractor.compute

    def counting(self, rows, groups):
        counts.update(group.name for group in groups)
        return compute(self, rows, groups)

    monkeypatch.setattr(Extractor, "compute", counting)
    return counts


def test_shards_join_to_the_table_of_one_run_and_another_seed_differs(
    features, models, empty_cache
):
    whole = features(ROWS, *SAMPLED, *models)
    assert list(zip(whole.source, whole.translation, strict=True)) == ROWS
    empty_cache()
    shards = [features(ROWS, *SAMPLED, *models, "--shard", f"{i}/4") for i in (4, 2, 3, 1)]
    assert [len(shard) for shard in shards] == [0, 2, 1, 3]
    tables = FeatureTables([shard.attrs["path"] for shard in shards])
    joined = tables.attach([Segment(*row) for row in ROWS], tables.select(None))
    assert [list(row.features) for row in joined] == whole.iloc[:, 2:].to_numpy().tolist()
    other = features(ROWS, *SAMPLED, *models, "--seed", 2)
    for column in ("mc_p_step.mean", "mlm_p_mask_pe.mean"):
        assert (other[column] != whole[column]).all()


def test_adding_a_group_computes_it_alone_and_as_a_fresh_run_would(
    features, models, computed, empty_cache
):
    features(ROWS, "--groups", "mc_p_step", *models)
    both = features(ROWS, "--groups", "mc_p_step,mc_sim_inner", *models)
    assert computed == {"mc_p_step": 3, "mc_sim_inner": 3}
    empty_cache()
    pd.testing.assert_frame_equal(
        both, features(ROWS, "--groups", "mc_p_step,mc_sim_inner", *models)
    )


def test_changed_settings_weights_or_corpus_are_not_served_from_the_cache(
    features, models, tiny_nmt, data_file, computed
):
    for change in ([], ["--samples", 4], ["--nmt", tiny_nmt("t5", seed=1)], ["--nmt-prefix", "a "]):
        features(PAIRS[:1], "--groups", "mc_p_step", *models, *change)
    for corpus in (PAIRS, PAIRS[:3], PAIRS):  # The last is a copy of the first.
        features(PAIRS[:1], "--groups", "ds_gram", "--corpus", data_file(corpus))
    assert computed == {"mc_p_step": 4, "ds_gram": 2}


def test_shared_work_is_done_once(features, models, monkeypatch):
    passes, probes = [], []
    fill, run = MaskFiller.fill, Translator.run
    monkeypatch.setattr(MaskFiller, "fill", lambda self, c: passes.append(c) or fill(self, c))
    monkeypatch.setattr(Translator, "run", lambda self, p: probes.extend(p) or run(self, p))
    features(PAIRS[:2], "--groups", "noise", "mlm", *models)
    assert len(passes) == 4
    assert 2 < len(probes) == len({(probe.source, probe.translation) for probe in probes})


def test_a_killed_run_leaves_no_table_and_resumes(features, data_file, tmp_path, computed):
    rows = [(f"a b {n} c", f"d {n % 7} e") for n in range(4000)]
    options = ["--groups", "ds", "--corpus", data_file(rows[:1000])]
    output = tmp_path / "killed.parquet"
    command = [
        sys.executable,
        "-m",
        "qe",
        "features",
        data_file(rows),
        "--output",
        output,
        *options,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("cache/features/*/[!.]*.json")):
            time.sleep(0.005)
        process.kill()
    assert not output.exists()
    assert len(features(rows, *options)) == 4000
    assert 0 < computed["ds_gram"] < 100


def test_a_damaged_block_is_computed_again(features, data_file, tmp_path):
    options = ["--groups", "ds", "--corpus", data_file(PAIRS)]
    first = features(PAIRS, *options)
    (block,) = tmp_path.glob("cache/features/*/*.json")
    block.write_text(json.dumps({"a": 1})[:4])
    pd.testing.assert_frame_equal(first, features(PAIRS, *options))


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_awkward_rows_get_finite_features(features, models, tiny_nmt, data_file, capsys, precision):
    rows = [
        ("", ""),
        ("A cat.", ""),
        ("\u200b", "😀"),
        ("a <mask> </s>", "<mask>"),
        ("cat " * 900,) * 2,
    ]
    options = ["--nmt", tiny_nmt("marian"), "--corpus", data_file(PAIRS), "--masks", 3]
    table = features(rows, "--groups", "all", *models, *options, "--precision", precision)
    assert table.shape == (5, 83)
    assert np.isfinite(table.iloc[:, 2:].to_numpy()).all()
    assert capsys.readouterr().err.count("line 5: too long for") == 2


def test_only_rows_without_log_probs_are_forced(features, models):
    table = features([(*PAIRS[0], [-1, -3]), PAIRS[0]], *models)
    assert table["p_step.mean"].tolist() == [-2, features(PAIRS[:1], *models)["p_step.mean"][0]]


def test_a_folder_that_is_no_such_model_is_refused(refusal, tiny_mlm, tiny_nmt, tmp_path):
    assert "sequence-to-sequence" in refusal(PAIRS, "--nmt", tiny_mlm)
    assert "can't predict masked" in refusal(PAIRS, "--groups", "mlm", "--mlm", tiny_nmt("t5"))
    assert "no weights" in refusal(PAIRS, "--nmt", tmp_path)
