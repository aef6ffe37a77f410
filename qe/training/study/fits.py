"""A recipe's real fits, one for each set of features and seed, as the paper ran them."""

import gc
import hashlib
import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from qe.data.feature_tables import FeatureTables
from qe.data.storage import atomic
from qe.errors import InputError
from qe.inference.scorer import Scorer
from qe.training import cli
from qe.training.recipes import find_config
from qe.training.runs import Run
from qe.training.study.splits import Predictions, Splits

log = logging.getLogger(__name__)


class RecipeFits:
    """A fit's predictions are kept in `folder`, under a name made of all that they depend on.

    So a study resumes, and one with more groups or seeds reuses the fits that it has. A finished
    fit's checkpoints are deleted, since a study of the paper's model would fill a terabyte.
    """

    def __init__(
        self,
        splits: Splits,
        tables: FeatureTables,
        *,
        configs: Sequence[str],
        overrides: Sequence[str],
        data_arguments: Sequence[str],
        seeds: Sequence[int],
        folder: Path,
        device: str,
        precision: str,
    ) -> None:
        self.splits, self.tables, self.seeds, self.folder = splits, tables, seeds, folder
        self.device, self.precision = device, precision
        self.arguments = [
            *(f"--config={config}" for config in configs),
            *data_arguments,
            *overrides,
        ]
        recipes = [find_config(config).read_bytes() for config in configs]
        self.identity = hashlib.sha256(repr((recipes, overrides, splits.label)).encode())
        for rows in splits.rows.values():
            bare = [replace(row, features=(), origin="") for row in rows]
            self.identity.update(repr(bare).encode())

    def predict(self, columns: Sequence[str]) -> Predictions:
        identity = self.identity.copy()
        identity.update(repr(list(columns)).encode())
        chosen = [self.splits.columns.index(column) for column in columns]
        for split in self.splits.rows:
            identity.update(self.splits.features(split)[:, chosen].tobytes())
        found = []
        for seed in self.seeds:
            name = f"{identity.hexdigest()[:12]}-{seed}"
            path = self.folder / f"{name}.json"
            if not path.exists():
                record = self._fit(Run(f"study/{name}"), columns, seed)
                self.folder.mkdir(exist_ok=True)
                with atomic(path) as draft:
                    draft.write_text(json.dumps(record))
                shutil.rmtree(Run(f"study/{name}").checkpoints)
                gc.collect()  # A trainer's cycles would hold its model through the next fit.
            found.append(json.loads(path.read_bytes()))
        return Predictions(
            *(np.array([fit[split] for fit in found]) for split in Predictions._fields)
        )

    def _fit(self, run: Run, columns: Sequence[str], seed: int) -> dict[str, object]:
        log.info(f"Fitting {run.name}, with {', '.join(columns) or 'no features'}.")
        own = [f"--seed_everything={seed}", f"--model.features={json.dumps(list(columns))}"]
        cli.run("fit", [*self.arguments, *own, f"--name={run.name}", "--resume"])
        module = run.saved_config()["model"]["class_path"].rpartition(".")[0]
        scorer = Scorer.load(
            run.model, device=self.device, precision=self.precision, network_module=module
        )
        label = self.splits.label
        if label not in scorer.network.outputs:
            raise InputError(f"The recipe doesn't learn the {label}. Choose the other --label.")
        record: dict[str, object] = {"run": run.name, "columns": list(columns), "seed": seed}
        for split in Predictions._fields:
            estimates = scorer.stream(self.splits.rows[split], self.tables)
            record[split] = [getattr(estimate, label) for estimate in estimates]
        return record
