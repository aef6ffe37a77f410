"""Batches that don't fit in memory."""

import pytest
import torch
from safetensors.torch import load_file

import qe
from qe.networks.transformer import TransformerLayer
from tests import toy


@pytest.fixture
def limit(monkeypatch):
    """Makes the allocator itself refuse a layer's pass over more sequences than this."""
    forward = TransformerLayer.forward

    def to(sequences):
        def greedy(self, states, packing, *rest):
            if len(packing.lengths) > sequences:
                torch.empty(2**60, dtype=torch.uint8)
            return forward(self, states, packing, *rest)

        monkeypatch.setattr(TransformerLayer, "forward", greedy)

    return to


def test_scoring_splits_the_batch(toy_model, limit):
    model = qe.load(toy_model, precision="fp32")
    texts = list(
        zip(*((row["source"], row["translation"]) for row in toy.rows(50, 5)), strict=True)
    )
    whole = [estimate.score for estimate in model.score(*texts)]
    limit(3)
    assert [estimate.score for estimate in model.score(*texts)] == pytest.approx(whole, abs=1e-3)
    limit(0)
    with pytest.raises(qe.InputError, match="not enough memory for even one row"):
        model.score(*texts)


def test_training_takes_the_same_steps_in_parts(cli, toy_recipe, limit, tmp_path, monkeypatch):
    fit = ["fit", "--config", toy_recipe, "--trainer.max_steps", 5, "--model.learning_rate", 1e-3]
    fit += ["--model.head_dropout", 0, "--model.encoder_dropout", 0]
    assert cli(*fit, "--name", "whole").status == 0
    limit(5)
    monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path / "empty"))
    assert "doesn't fit in memory" in cli(*fit, "--name", "parts").err
    whole, parts = (
        load_file(f"checkpoints/{n}/model/weights.safetensors") for n in ("whole", "parts")
    )
    del whole["head.layer.query_key_value.bias"]  # A key's has no effect, so its gradient is noise.
    torch.testing.assert_close({name: parts[name] for name in whole}, whole, atol=1e-4, rtol=0)
