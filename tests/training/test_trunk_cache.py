import pytest
import torch

from qe.data.segments import Segment
from qe.networks.pretrained import Pretrained
from qe.networks.regressor import Regressor
from qe.training.trunk_cache import GIGABYTE, TrunkCache
from tests import toy

CPU = torch.device("cpu")
SEGMENTS = [Segment(row["source"], row["translation"]) for row in toy.rows(400, seed=0)]
SEGMENTS.append(Segment("the cat " * 90, "die Katze " * 90))


@pytest.fixture
def cache(tiny_encoder, tmp_path, monkeypatch):
    """Makes caches whose `computed` counts the windows that went through the trunk."""
    monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path))

    def make(gigabytes=1.0, frozen_layers=2, fail_after=None):
        encoder = Pretrained.find(str(tiny_encoder))
        network = Regressor(
            ["score"], 0, encoder=encoder, frozen_layers=frozen_layers, mixed_layers=[1]
        ).train()
        made = TrunkCache(network, torch.float32, gigabytes)
        made.computed = 0

        def count(module, arguments):
            if fail_after and made.computed > fail_after:
                raise KeyboardInterrupt
            made.computed += len(arguments[2].mask)

        network.encoder.embeddings.register_forward_pre_hook(count)
        return made

    return make


def assert_right_states(cache, segments):
    batch = cache.network.tokenizer(segments, CPU)
    torch.testing.assert_close(
        cache(batch), cache.network.trunk(batch.ids, batch.type_ids, batch.packing)
    )


def test_another_run_reads_the_same_states_without_computing_them(cache, threads):
    cache().fill(SEGMENTS, CPU)
    second = cache()
    second.fill(SEGMENTS, CPU)
    second(second.network.tokenizer(SEGMENTS, CPU))
    assert second.computed == 0
    assert_right_states(second, SEGMENTS[-20:])


def test_an_interrupted_fill_goes_on_where_it_stopped(cache, threads):
    first = cache(fail_after=250)
    with pytest.raises(KeyboardInterrupt):
        first.fill(SEGMENTS, CPU)
    second = cache()
    second.fill(SEGMENTS, CPU)
    assert 0 < second.computed < len(SEGMENTS) - 100
    assert_right_states(second, SEGMENTS)


def test_only_the_rows_of_a_batch_that_are_not_stored_are_computed(cache):
    cache().fill(SEGMENTS[:20:2], CPU)
    second = cache()
    second(second.network.tokenizer(SEGMENTS[:20], CPU))
    assert second.computed == 10
    assert_right_states(second, SEGMENTS[:20])


def test_other_layers_do_not_share_states(cache):
    cache().fill(SEGMENTS[:9], CPU)
    assert_right_states(cache(frozen_layers=3), SEGMENTS[:9])


def test_it_keeps_to_its_budget_by_evicting_and_then_by_computing(cache, tmp_path):
    old = cache(frozen_layers=3)
    old.fill(SEGMENTS, CPU)
    small = cache(gigabytes=1e6 / GIGABYTE)
    small.fill(SEGMENTS, CPU)
    assert not old.path.exists()
    assert 0.3e6 < small.path.stat().st_size <= 1e6
    assert_right_states(small, SEGMENTS)
