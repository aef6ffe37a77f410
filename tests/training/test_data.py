from hypothesis import given
from hypothesis import strategies as st

from qe.data.reader import Data
from qe.training.data import SegmentData
from qe.training.sampler import LengthSampler
from tests import toy


@given(st.lists(st.integers(1, 99), min_size=1), st.integers(1, 9), st.integers(1, 4))
def test_processes_share_the_same_batches_with_each_row_once(lengths, batch_size, world_size):
    shares = [list(LengthSampler(lengths, batch_size, 0, r, world_size)) for r in range(world_size)]
    joined = [sorted(row for share in step for row in share) for step in zip(*shares, strict=True)]
    alone = LengthSampler(lengths, batch_size, 0, 0, 1)
    assert joined == [sorted(batch) for batch in alone]
    assert len(joined) == len(alone)
    assert sorted(row for batch in joined for row in batch) == list(range(len(lengths)))


def test_batches_are_of_similar_length_and_differ_each_epoch():
    sampler = LengthSampler(range(1000), 10, 0, 0, 1)
    first = list(sampler)
    sampler.set_epoch(1)
    assert sum(max(batch) - min(batch) for batch in first) / len(first) < 100
    assert not set(map(tuple, first)) & set(map(tuple, sampler))


def test_segments_come_out_of_the_dataset_as_they_went_in(toy_data):
    name = str(toy_data / "test.tsv")
    assert list(SegmentData(test=name).split("test")) == list(Data(name))


def test_held_out_sources_are_never_trained_on(tmp_path):
    path = toy.write_tsv(tmp_path / "a.tsv", toy.rows(100, seed=0) * 2)
    data = SegmentData(train=str(path), validation_share=0.2)
    train, validation = (list(data.split(name)) for name in ("train", "validation"))
    assert len(train) + len(validation) == 200
    assert 38 <= len(validation) <= 44
    assert not {row.source for row in train} & {row.source for row in validation}


def test_a_changed_file_is_read_again(tmp_path):
    for seed in (0, 1):
        path = toy.write_tsv(tmp_path / "a.tsv", toy.rows(3, seed))
        sources = [row.source for row in SegmentData(test=str(path)).split("test")]
        assert sources == [row["source"] for row in toy.rows(3, seed)]
