"""The Use page: sort new pictures, or leave with the data set, the classifier and the report."""

from visdis.ui.shared import classifying, controls, frame
from visdis.ui.shared.text import section
from visdis.ui.use import export


def show() -> None:
    view = frame.current_view()
    if controls.tabs({"classify": "Classify", "export": "Export"}) == "export":
        export.show(view)
        return
    view.require_senses()
    hits = classifying.ask_for_pictures(view)
    if hits:
        classifying.show_classified(view, hits)
    else:
        section("For example", "These are some of the keyword's own results, until you add yours.")
        classifying.show_examples(view, 6)
