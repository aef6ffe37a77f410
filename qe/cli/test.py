"""`qe test`: measure a model on a test set."""

from functools import partial

from qe.training import cli

run = partial(cli.run, "test")
