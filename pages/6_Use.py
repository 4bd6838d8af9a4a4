"""Sort new pictures, or leave with the data set, the classifier and the report."""

from visdis.ui import exporting
from visdis.ui.shared import classifying, controls, frame
from visdis.ui.shared.text import section

with frame.page("Use", "Sort your own pictures into the senses, or take the cleaned set and its classifier with you."):
    view = frame.current_view()
    if controls.part({"classify": "Classify", "export": "Export"}) == "export":
        exporting.show(view)
    elif view.require_senses() and (hits := classifying.ask_for_pictures(view)):
        classifying.show_classified(view, hits)
    else:
        section("For example", "These are some of the keyword's own results, until you add yours.")
        classifying.show_examples(view, 6)
