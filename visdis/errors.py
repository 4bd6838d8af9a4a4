"""The faults that visdis explains to its user. Any other exception is a bug."""


class VisdisError(Exception):
    """A fault of the input or the surroundings. The message is plain text that says what to do."""


class BadPicture(VisdisError):
    """One picture cannot be used. The message is a short reason, such as "not a picture (HTML)"."""

    def __init__(self, reason: str, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing  # a time-out or a busy server, so worth another try later


def needs_extra(name: str) -> str:
    """The end of a message about a feature whose library is optional."""
    return f'needs the extra "{name}": pip install ".[{name}]" in the visdis folder'


class NotStored(Exception):
    """A run that may only read what is stored would have to fetch or embed."""


class Unavailable(VisdisError):
    """A service is out of reach or busy, so asking again later may help."""
