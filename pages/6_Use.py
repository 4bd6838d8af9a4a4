"""Sort new pictures, or leave with the data set, the classifier and the report."""

from visdis.ui import use
from visdis.ui.shared import frame

with frame.page("Use", "Sort your own pictures into the senses, or take the cleaned set and its classifier with you."):
    use.show()
