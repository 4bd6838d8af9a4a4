"""Check a labelled set, and review what is found in bulk."""

from visdis.ui import audit
from visdis.ui.shared import frame

with frame.page(
    "Audit",
    "Give a folder for each class. visdis finds the wrong and the repeated pictures, and never changes your files.",
):
    audit.show()
