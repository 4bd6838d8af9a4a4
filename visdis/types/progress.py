"""How slow work reports on itself."""

from collections.abc import Callable

# Told the step's name, how much of it is done, and its total. It may raise, which cancels the run.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    """The Progress that reports nothing."""
