"""A presenter's walk through the open run."""

from visdis.ui import story
from visdis.ui.shared import frame

with frame.page("Story", "From one word to a clean training set, in seven steps."):
    story.show()
