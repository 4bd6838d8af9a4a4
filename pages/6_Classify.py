"""Sort new pictures into the senses."""

from visdis.ui import classifying, frame
from visdis.ui.text import section

with frame.page("Classify", "Drop in pictures, and each is sorted into one of the senses, or none of them."):
    view = frame.current_view()
    view.require_senses()
    if hits := classifying.ask_for_pictures(view):
        classifying.show_classified(view, hits)
    else:
        section("For example", "These are some of the keyword's own results, until you add yours.")
        classifying.show_examples(view, 6)
