"""The stored searches: how they changed, and the room that they take."""

from visdis.ui import access, changes, controls, frame, upkeep

with frame.page("Library", "Every search is stored. See how a keyword's senses drifted, or make room."):
    if access.may("upkeep") and controls.part({"changes": "Changes", "cache": "Cache"}) == "cache":
        upkeep.show()
    else:
        changes.show(frame.current_view())
