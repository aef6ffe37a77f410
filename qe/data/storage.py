"""Where caches live, and how files are written so that a kill never leaves half of one."""

import glob
import os
import platform
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from qe.errors import InputError

_TAG = "CACHEDIR.TAG"  # The standard mark of a cache, which backup tools heed too.


def cache_folder(name: str) -> Path:
    """A folder in our caches, created if need be. `QE_CACHE_DIR` moves them all."""
    root = Path(os.environ.get("QE_CACHE_DIR") or platformdirs.user_cache_dir("qe"))
    cache = root / name.partition("/")[0]
    is_new = not cache.exists()
    (root / name).mkdir(parents=True, exist_ok=True)
    if is_new and name:
        (cache / _TAG).write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    return root / name


def clear_cache(name: str) -> None:
    """Empty a cache, unless its folder was there before us and so may hold the user's files."""
    folder = cache_folder(name)
    if not (folder / _TAG).exists():
        raise InputError(
            f"qe didn't create {folder}, so it won't empty it. Look, and do so by hand."
        )
    shutil.rmtree(folder)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which takes the name `path` once it is whole."""
    path = path.resolve()
    prefix = f".{path.name}.{platform.node()}."
    scratch = Path(tempfile.mkdtemp(".partial", f"{prefix}{os.getpid()}.", path.parent))
    try:
        draft = scratch / path.name
        yield draft
        if draft.is_dir() and path.is_dir():  # A rename replaces files, but not full folders.
            path.rename(scratch / f"{path.name}.old")
        draft.replace(path)
    finally:
        shutil.rmtree(scratch)
    for left in path.parent.glob(f"{glob.escape(prefix)}*.partial"):  # By a run that was killed.
        import psutil  # Seldom needed.

        process = left.name.removeprefix(prefix).partition(".")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(left, ignore_errors=True)


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, an output that can't be written or is an input."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} doesn't exist. Create it first.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file. Give --output the name of a file.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: its folder is read-only. Choose another --output.")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another --output.")
