"""`qe validate`: measure a model on its validation set."""

from functools import partial

from qe.training import cli

run = partial(cli.run, "validate")
