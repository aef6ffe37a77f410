"""With the real wandb, offline, by reading the log that it would upload."""

import json
import struct
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record


def records(name):
    for path in sorted(Path("logs", name).glob("wandb/offline-run-*/*.wandb")):
        # LevelDB's log format: pieces with a 7-byte header each, in blocks of 32 kB.
        log, place, data = path.read_bytes(), 7, b""
        while place + 7 <= len(log):
            if -place % 32768 in range(1, 7):
                place += -place % 32768
                continue
            _, length, kind = struct.unpack_from("<IHB", log, place)
            data += log[place + 7 : place + 7 + length]
            place += 7 + length
            if kind in (1, 4):  # A whole record, or its last piece.
                yield Record.FromString(data)
                data = b""


def runs(name):
    return [record.run for record in records(name) if record.HasField("run")]


def logged(name):
    items = (item for record in records(name) for item in record.history.item)
    return {item.key or item.nested_key[0]: item.value_json for item in items}


def test_a_run_has_its_config_metrics_and_worst_rows_and_seeds_are_grouped(cli, toy_recipe):
    fit = ["fit", "--config", toy_recipe, "--config", "wandb", "--trainer.max_epochs", 1]
    assert cli(*fit, "--name", "a").status == 0
    assert cli(*fit, "--name", "b", "--seed_everything", 7).status == 0
    assert cli(*fit, "--name", "c", "--model.head", "first_token").status == 0
    (a,), (b,), (c,) = map(runs, "abc")
    assert a.run_group == b.run_group != c.run_group
    config = {item.key: json.loads(item.value_json) for item in b.config.update}
    assert (config["seed_everything"], config["model"]["init_args"]["head_width"]) == (7, 32)
    assert {"train/loss", "val/en-xx/words/mcc", "val/worst"} <= logged("a").keys()
    assert logged("a").keys() == logged("c").keys()

    (table,) = Path("logs/a").glob("wandb/offline-run-*/files/media/table/val/*.json")
    errors = [abs(row[-1] - row[-2]) for row in json.loads(table.read_text())["data"]]
    assert len(errors) == 50
    assert errors == sorted(errors, reverse=True)

    assert cli("fit", "--name", "a", "--resume", "--trainer.max_epochs", 2).status == 0
    (tested,) = cli("test", "--name", "a", "--json").rows
    assert {run.run_id for run in runs("a")} == {a.run_id}
    assert float(logged("a")["test/score/pearson"]) == tested["score"]["pearson"]


def test_without_the_overlay_there_is_no_wandb_run(toy_model):
    logs = toy_model.parents[2] / "logs" / "toy"
    assert sorted(path.name for path in logs.iterdir()) == ["config.yaml", "metrics.csv"]
