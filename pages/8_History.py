"""The stored searches: how they changed, and the room that they take."""

from visdis.ui import changes, upkeep
from visdis.ui.shared import access, controls, frame

with frame.page("History", "Every search is stored. See how a keyword's senses drifted, or make room."):
    if access.may("upkeep") and controls.part({"changes": "Changes", "cache": "Cache"}) == "cache":
        upkeep.show()
    else:
        changes.show(frame.current_view())
