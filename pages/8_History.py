"""The stored searches: how they changed, and the room that they take."""

from visdis.ui import history
from visdis.ui.shared import frame

with frame.page("History", "Every search is stored. See how a keyword's senses drifted, or make room."):
    history.show()
