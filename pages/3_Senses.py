"""Every picture by sense or on a map, and the place to correct them."""

from visdis.ui import senses
from visdis.ui.shared import frame

with frame.page("Senses", "What each sense keeps and drops. Select pictures to move or drop them, or edit a sense."):
    senses.show()
