"""A study as one Weights & Biases run."""

from pathlib import Path

import wandb

from qe.errors import InputError
from qe.training.study.analysis import Study
from qe.training.study.correlations import Figure


def log_to_wandb(study: Study, folder: Path, project: str) -> None:
    """Sends figures, settings and the plots in `folder`, and none of the user's rows."""
    config = {"model": study.model, "label": study.label, "rows": study.rows}
    try:
        place = folder.resolve()  # W&B's service may have started in another folder.
        run = wandb.init(
            project=project, name=place.name, job_type="study", dir=place, config=config
        )
    except wandb.Error as error:
        raise InputError(
            f"The study is in {folder}, but W&B can't start: {error} Run `wandb login`, or set "
            "WANDB_MODE=offline, and repeat the command."
        ) from None
    with run:
        groups = [
            [group, outcome.pearson.value, *_cells(outcome.gain), study.seconds_a_row[group]]
            for group, outcome in study.single.items()
        ]
        top_k = [[k, o.pearson.value, *_cells(o.gain)] for k, o in enumerate(study.top_k)]
        columns = [[name, *_cells(found.validation)] for name, found in study.correlations.items()]
        gain = ["pearson", "gain", "low", "high"]
        run.log(
            {
                "groups": wandb.Table(["group", *gain, "seconds_a_row"], groups),
                "top_k": wandb.Table(["k", *gain], top_k),
                "correlations": wandb.Table(["column", "pearson", "low", "high"], columns),
                **{f"plots/{png.stem}": wandb.Image(str(png)) for png in folder.glob("*.png")},
                **{f"test/{name}/pearson": o.pearson.value for name, o in study.test.items()},
            }
        )
        run.summary["chosen"] = study.chosen


def _cells(figure: Figure) -> list[float | None]:
    return [figure.value, *(figure.interval or (None, None))]
