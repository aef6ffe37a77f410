"""The one exception that is the user's to fix."""


class InputError(ValueError):
    """A mistake in the user's files or settings. The message gives the place, cause and remedy."""
