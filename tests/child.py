"""`qe` in a process that a test can kill, or give a full disk, without waiting for imports."""

import multiprocessing
import os
import resource
import sys
from pathlib import Path

from qe.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["qe.training.cli", "qe.training.regressor", "qe.features.mask_filler", "tests.child"]
)


def start(arguments, largest_file=None):
    """A write beyond `largest_file` bytes fails, as on a full disk."""
    line = [str(argument) for argument in arguments]
    process = _CONTEXT.Process(target=_run, args=(line, dict(os.environ), Path.cwd(), largest_file))
    process.start()
    return process


def _run(arguments, environment, folder, largest_file):
    os.environ.update(environment)
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Or the limit would apply to pytest's capture.
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.exit(main(arguments))
