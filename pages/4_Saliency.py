"""Where in each picture the sense is."""

from visdis.ui import saliency
from visdis.ui.shared import frame

with frame.page("Saliency", "visdis shows where in each picture it sees the thing, and draws a box around it."):
    saliency.show()
