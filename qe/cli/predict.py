"""`qe predict`: `qe score` across several GPUs or nodes."""

from functools import partial

from qe.training import cli

run = partial(cli.run, "predict")
