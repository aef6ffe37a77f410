"""The recipes that ship with the package, by name."""

from pathlib import Path

from qe.errors import InputError

_PACKAGE = Path(__file__).parent.parent
# A wheel holds them inside the package, and a checkout beside it.
RECIPES = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def recipes() -> dict[str, Path]:
    paths = sorted(RECIPES.rglob("*.yaml"))
    return {path.relative_to(RECIPES).with_suffix("").as_posix(): path for path in paths}


def find_config(name: str) -> Path:
    """A YAML file's path, or a shipped recipe's."""
    if Path(name).is_file():
        return Path(name)
    if name in recipes():
        return recipes()[name]
    raise InputError(f"--config {name}: no such file or recipe. Recipes: {', '.join(recipes())}.")


def run_name(config: str) -> str:
    """What a run of this config is called by default."""
    return config if config in recipes() else Path(config).stem
