"""The History page: how a keyword's senses changed between searches, and the room that the searches take."""

from visdis.ui.history import cache, changes
from visdis.ui.shared import access, controls, frame


def show() -> None:
    if access.may("upkeep") and controls.tabs({"changes": "Changes", "cache": "Cache"}) == "cache":
        cache.show()
    else:
        changes.show(frame.current_view())
