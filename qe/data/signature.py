"""The signature that says which model, version and precision gave some estimates."""

from qe import __version__


def sign(model: str, primary: str, precision: str) -> str:
    return f"model:{model}|primary:{primary}|precision:{precision}|qe:{__version__}"


def primary_of(signature: str) -> str | None:
    """The sentence output that triage and comparisons use, if the signature names one."""
    fields = dict(part.partition(":")[::2] for part in signature.split("|"))
    return fields.get("primary")
