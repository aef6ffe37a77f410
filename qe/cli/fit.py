"""`qe fit`: train a model from a recipe."""

from functools import partial

from qe.training import cli

run = partial(cli.run, "fit")
