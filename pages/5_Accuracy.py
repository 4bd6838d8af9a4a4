"""How often unseen pictures are sorted rightly, and what the settings do to that."""

from visdis.ui import accuracy
from visdis.ui.shared import frame

with frame.page("Accuracy", "How often pictures that took no part in training are sorted rightly."):
    accuracy.show()
