"""Check a labelled set, and review what is found in bulk."""

from pathlib import Path

import streamlit as st

from visdis.auditing.cleaned import write_cleaned
from visdis.auditing.examine import examine, open_set
from visdis.auditing.findings import KEYWORD, NO_CLASS, TITLES, Issue
from visdis.images.palette import colours
from visdis.pipeline import Pipeline
from visdis.types import Correction, Edit, Picture
from visdis.ui import backend, downloads, frame, gallery, picker, picking, url, work
from visdis.ui.gallery import Tile, name_line
from visdis.ui.text import count, plain, section

with frame.page(
    "Audit",
    "Give a folder for each class. visdis finds the wrong and the repeated pictures, and never changes your files.",
):
    picker.pick_path("A folder for each class, an archive of one, or a table with labels", "folder", url.get("folder"))
    if not url.get("folder"):
        st.info("Name or upload a labelled set to begin.")
        st.stop()
    source, history = backend.pipeline().source(url.get("folder")).name, backend.own_store().history
    task = work.Task("audit", (source, KEYWORD), backend.source_version(source))
    found = work.outcome(task, lambda pipeline: examine(pipeline, open_set(pipeline, source)), slow=True) or st.stop()
    decisions = history.corrections(source, KEYWORD)
    findings = found.reviewed(decisions)
    st.subheader(plain(findings.summary), anchor=False)
    for warning in findings.warnings:
        st.warning(plain(warning), icon=":material/warning:")

    for label, senses in ((label, senses) for label, senses in findings.senses.items() if len(senses) > 1):
        section(f"“{label}” hides {len(senses)} senses")
        colour = colours(list(senses))
        strips = (
            name_line(name, colour[name], count(len(rows), "picture"))
            + gallery.grid((Tile(Picture(row.picture, row.hit), clickable=False) for row in rows[:7]), 64, "vd-line")
            for name, rows in senses.items()
        )
        gallery.show_rows(strips, "400px")

    def decide(numbers: list[str], home: str | None) -> None:
        """None keeps each in its own class, and an empty name drops it."""
        rows = (findings.rows[int(number)] for number in numbers)
        history.correct(
            source,
            KEYWORD,
            [Correction(Edit.LABEL, row.hit.file, (row.label or NO_CLASS) if home is None else home) for row in rows],
        )

    numbers = {row.hit: str(number) for number, row in enumerate(findings.rows)}
    section(
        "Review",
        "The surest come first. The cleaned copy moves those in the wrong class "
        "and leaves out the others, unless you say otherwise.",
    )
    actions = {"Keep as it is": lambda some: decide(some, None), "Drop": lambda some: decide(some, "")}
    picking.action_bar(source, set(numbers.values()), list(findings.senses), decide, actions)
    by_file = {row.hit.file: row for row in findings.rows}
    for issue in (Issue.MISLABELLED, Issue.OUTLIER, Issue.DUPLICATE):
        if rows := findings.surest(issue):
            above_the_pager, tiles = st.container(), []
            for row in gallery.page_of(rows, f"audit.{issue}", 24):
                tiles.append(
                    Tile(
                        Picture(row.picture, row.hit),
                        f"In {row.label or 'no class'}: {row.reason}",
                        pick=numbers[row.hit],
                    )
                )
                if original := by_file.get(row.original or ""):
                    tiles.append(Tile(Picture(original.picture, original.hit), "The one that stays", clickable=False))
            with above_the_pager:
                picking.show_group(
                    name_line(TITLES[issue], colours(list(Issue))[issue], count(len(rows), "picture")),
                    tiles,
                    112,
                    "vd-whole",
                )
    if unreadable := findings.surest(Issue.UNREADABLE):
        with st.expander(f"{count(len(unreadable), 'file')} could not be read"):
            st.dataframe([{"File": row.hit.file, "Reason": row.reason} for row in unreadable])
    if decisions:
        latest = [each for each in decisions if each.action == decisions[-1].action]
        st.button(
            f"Undo my last decision, on {count(len(latest), 'picture')}",
            icon=":material/undo:",
            on_click=history.undo,
            args=latest,
        )

    section("The cleaned copy", "A ZIP with a folder for each class, a row for every file, and a report.")

    def clean(pipeline: Pipeline, folder: Path) -> downloads.Made:
        return count(write_cleaned(pipeline, findings, folder), "picture"), ()

    downloads.offer(
        task._replace(kind="cleaned", inputs=(found, decisions)), "Prepare the ZIP", "visdis-cleaned.zip", clean
    )
