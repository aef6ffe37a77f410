"""Features at scoring time, for a model that recorded how its own were made."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from qe.data.feature_tables import FeatureTables
from qe.data.segments import Segment
from qe.errors import InputError
from qe.features.supply import FeatureSupply
from tests.features.tiny_models import PAIRS, build_nmt

ROWS = [Segment(*pair, origin=f"new.tsv, line {line}") for line, pair in enumerate(PAIRS, 2)]


def tables_of(*frames):
    return FeatureTables([frame.attrs["path"] for frame in frames])


def trained_on(tables):
    columns = tables.select(None)
    return FeatureSupply(
        columns, tables.provenance(columns), device=torch.device("cpu"), trust_paths=True
    )


def test_it_computes_what_qe_features_did(features, data_file, tiny_nmt, tiny_mlm):
    models = ["--nmt", tiny_nmt("t5"), "--mlm", tiny_mlm, "--samples", 3, "--precision", "auto"]
    groups = ["--groups", "p_step", "mc_p_step", "ds", "noise_p_step_pe"]
    tables = tables_of(
        features(PAIRS, *groups, *models, "--corpus", data_file(PAIRS)),
        features(PAIRS, "--groups", "mlm_p_mask_pe", *models, "--seed", 7),
    )
    supply = trained_on(tables)
    assert supply.attach(ROWS, None) == supply.attach(ROWS, tables)
    assert len(supply.attach(ROWS, None)[0].features) == 27


def test_what_the_tables_lack_is_computed(features, data_file):
    rows = [(*pair, [-1, -2]) for pair in PAIRS]
    grams = features(rows, "--groups", "ds_gram", "--corpus", data_file(PAIRS))
    supply = trained_on(tables_of(features(rows), grams))
    (row,) = supply.attach([Segment(*PAIRS[0], log_probs=(-2.0, -6.0))], tables_of(grams))
    assert row.features == (-4, 2, -2, *grams.iloc[0, 2:])


def test_a_row_without_log_probs_is_named(features):
    supply = trained_on(tables_of(features([("a", "b", [-1])])))
    with pytest.raises(InputError, match=r"new.tsv, line 2: .* no log_probs"):
        supply.attach(ROWS, None)


def test_a_table_made_otherwise_is_refused_but_a_moved_model_is_the_same(
    features, tiny_nmt, tmp_path
):
    def made(folder, *options):
        return tables_of(features(PAIRS, "--groups", "mc_p_step", "--nmt", folder, *options))

    supply = trained_on(made(tiny_nmt("t5"), "--samples", 3))
    with pytest.raises(InputError, match=r"samples is 4 against 3.*qe features.* --samples 3"):
        supply.attach(ROWS, made(tiny_nmt("t5"), "--samples", 4))
    with pytest.raises(InputError, match=r"nmt is .* against"):
        supply.attach(ROWS, made(tiny_nmt("t5", seed=1), "--samples", 3))
    moved = shutil.copytree(tiny_nmt("t5"), tmp_path / "moved")
    assert len(supply.attach(ROWS, made(moved, "--samples", 3))[0].features) == 3


def test_a_changed_model_or_corpus_is_not_used(features, data_file, tmp_path):
    folder, corpus = build_nmt(tmp_path / "nmt", "t5"), tmp_path / "corpus.jsonl"
    shutil.copy(data_file(PAIRS), corpus)
    forced = trained_on(tables_of(features(PAIRS, "--nmt", folder)))
    counted = trained_on(tables_of(features(PAIRS, "--groups", "ds", "--corpus", corpus)))
    build_nmt(tmp_path / "nmt", "t5", seed=1)
    shutil.copy(data_file(PAIRS[:2]), corpus)
    with pytest.raises(InputError, match=r"line 2: .*another model now. Run `qe features"):
        forced.attach(ROWS, None)
    with pytest.raises(InputError, match=r"other text now. Run `qe features .* --corpus"):
        counted.attach(ROWS, None)


def test_a_pickle_is_loaded_for_the_user_but_not_for_a_model_folder(features, tmp_path):
    folder = build_nmt(tmp_path / "nmt", "t5")
    weights = tmp_path / "nmt" / "model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    with pytest.raises(InputError, match="pickle"):
        trained_on(tables_of(features(PAIRS, "--nmt", folder))).attach(ROWS, None)


@pytest.mark.parametrize(
    ("column", "made"),
    [
        ("length", None),
        ("mc_sim.mean", {"samples": 3}),
        ("mc_sim.mean", {"nmt": {"name": "../elsewhere", "revision": "main"}}),
        ("mc_sim.mean", {"nmt": "text", "samples": "many"}),
        ("ds_gram.1", {"corpus": {"name": ["-"], "revision": "sha256:0"}}),
    ],
)
def test_a_record_that_is_not_enough_gives_one_clear_error(column, made):
    provenance = {column.partition(".")[0]: made} if made else {}
    with pytest.raises(InputError, match=r"new.tsv, line 2: .*qe features"):
        FeatureSupply([column], provenance, device=torch.device("cpu")).attach(ROWS, None)


def test_a_trained_model_scores_alike_with_its_table_and_without(
    cli, toy_recipe, toy_data, tiny_encoder
):
    sets = [toy_data / "dev.tsv", toy_data / "test.tsv"]
    command = ["features", *sets, "--groups", "mlm_p_mask_pe", "ds_gram", "--mlm", tiny_encoder]
    command += ["--corpus", toy_data / "train.tsv", "--samples", 2]
    cli(*command, "--output", "own.parquet")
    cli(*command, "--output", "other.parquet", "--seed", 2)
    data = ["--data.train", sets[0], "--data.validation", sets[1], "--data.features", "own.parquet"]
    assert cli("fit", "--config", toy_recipe, *data, "--trainer.max_epochs", 1).status == 0
    score = ["score", sets[1], "--model", "checkpoints/toy/model"]
    assert "opens no file outside itself without --trust-paths" in cli(*score).err
    joined = cli(*score, "--features", "own.parquet").rows
    computed = cli(*score, "--trust-paths").rows
    assert [r["score"] for r in computed] == pytest.approx([r["score"] for r in joined], abs=0.5)
    assert "seed is 2 against 1" in cli(*score, "--features", "other.parquet").err
