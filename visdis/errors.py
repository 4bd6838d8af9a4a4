"""The errors that visdis explains to its user. Any other exception is a bug."""


class VisdisError(Exception):
    """An error in the input or the environment. The message is plain text that says what to do."""


class BadPicture(VisdisError):
    """One picture cannot be used. The message is a short reason, such as "not a picture (HTML)"."""

    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing  # whether the error is temporary, such as a time-out, so that a retry may succeed


def needs_extra(name: str) -> str:
    """Return the end of an error message about a feature whose optional library is not installed."""
    return f'needs the extra "{name}": pip install ".[{name}]" in the visdis folder'


class NotStored(Exception):
    """A run that may only read the store needs something that has not been downloaded or embedded."""


class Unavailable(VisdisError):
    """A service is unreachable or busy, so a later retry may succeed."""
