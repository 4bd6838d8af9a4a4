"""Check a labelled set, and review what is found in bulk."""

from contextlib import suppress
from pathlib import Path

import streamlit as st

from visdis.auditing.cleaned import write_cleaned
from visdis.auditing.columns import TwoReadings
from visdis.auditing.decisions import DROP, decide, stored_decisions, target_of, with_decisions
from visdis.auditing.examine import examine, open_set
from visdis.auditing.findings import KEYWORD, TITLES, Findings, Issue, Row
from visdis.errors import VisdisError
from visdis.images.palette import colours
from visdis.pipeline import Pipeline
from visdis.sources.files.allowed_paths import admit
from visdis.types import Picture
from visdis.ui.shared import backend, controls, downloads, editing, frame, gallery, picking, uploads, url, work
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, plain, section

HINTS = {
    "classes_from": "The column that holds the classes, or “folders” or “names”",
    "picture_folder": "The folder that holds a table's pictures",
}
CLOSED = "-"  # stands in the URL for no set. With nothing there, the page opens the set that it last showed


def fate(row: Row) -> str:
    """What the cleaned copy does with it."""
    if row.cleaned_label is None:
        return "Left out"
    return f"{'Stays in' if row.cleaned_label == row.label else 'Moves to'} {row.cleaned_label or 'no class'}"


def tile(row: Row, caption: str, pick: str = "") -> Tile:
    return Tile(Picture(row.picture, row.hit), caption, clickable=False, pick=pick)


def remember_open_set() -> None:
    """Keep the open set for the session, as a link from another page does not carry it."""
    if url.get("folder"):
        st.session_state["audit.open"] = {name: url.get(name) for name in ("folder", *HINTS)}
    elif "audit.open" in st.session_state:
        url.update(**st.session_state["audit.open"])


def open_set_at(link: str) -> None:
    url.update(folder=link, **dict.fromkeys(HINTS))


def show_earlier_audits() -> None:
    """Offer each set that was audited before and can still be read, the latest first."""
    pipeline = backend.own_pipeline()
    paths = []
    for name in pipeline.store.searches.sources(KEYWORD):
        with suppress(VisdisError):
            admit(Path(name), pipeline.options)
            paths.append(Path(name))
    if paths:
        section("Earlier audits", "The latest first.")
    for path in gallery.page_of(paths, "audits", 10):
        link = backend.linked(str(path))
        st.button(plain(path.name), f"audit.{link}", help=plain(link), on_click=open_set_at, args=[link])


with frame.page(
    "Audit",
    "Give a folder for each class. visdis finds the wrong and the repeated pictures, and never changes your files.",
):
    remember_open_set()
    uploads.ask_for_path("A folder for each class, an archive of one, or a table with labels", "folder", CLOSED, HINTS)
    if url.get("folder") in ("", CLOSED):
        st.info("Name or upload a labelled set to begin.")
        show_earlier_audits()
        st.stop()
    source, history = backend.pipeline().source(url.path("folder")).name, backend.own_store().history
    with st.expander("Read it another way"), st.grid(2):
        for name, label in HINTS.items():
            st.text_input(label, url.get(name), **controls.bound(name, url.get(name)))

    def audit(pipeline: Pipeline) -> tuple[str, Findings] | TwoReadings:
        try:
            labelled = open_set(pipeline, source, None, *hints)
        except TwoReadings as doubt:
            return doubt
        return labelled.summary, examine(pipeline, labelled)

    hints = [url.get(name) for name in HINTS]
    task = work.Task("audit", (source, KEYWORD), (backend.source_version(source), *hints))
    outcome = work.outcome(task, audit, slow=True) or st.stop()
    if isinstance(outcome, TwoReadings):
        st.info("Which of these holds the classes?")
        with st.container(horizontal=True):
            for choice in outcome.choices:
                st.button(plain(choice), on_click=url.update, kwargs={"classes_from": choice})
        st.stop()
    reading, found = outcome
    decisions = stored_decisions(history, found)
    findings = with_decisions(found, decisions)
    st.subheader(plain(findings.summary), anchor=False)
    st.caption(plain(f"Read as {reading}."))
    st.button("Open another set", icon=":material/folder_open:", on_click=open_set_at, args=[CLOSED])
    for warning in findings.warnings:
        st.warning(plain(warning), icon=":material/warning:")

    for label, senses in findings.hidden_senses.items():
        section(f"“{label}” hides {len(senses)} senses")
        colour = colours(list(senses))
        strips = (
            name_line(name, colour[name], count(len(rows), "picture"))
            + gallery.grid((Tile(Picture(row.picture, row.hit), clickable=False) for row in rows[:7]), 64, "vd-line")
            for name, rows in senses.items()
        )
        gallery.show_rows(strips, "400px")

    def move(numbers: list[str], label: str | None) -> None:
        decide(history, findings, [findings.rows[int(number)] for number in numbers], label)

    numbers = {row.hit: str(number) for number, row in enumerate(findings.rows)}
    section(
        "Review",
        "The surest come first. The cleaned copy moves those in the wrong class "
        "and leaves out the others, unless you say otherwise.",
    )
    actions = {"Keep as it is": lambda some: move(some, None), "Drop": lambda some: move(some, DROP)}
    picking.action_bar(source, set(numbers.values()), list(findings.senses), move, actions)
    by_file, heaps = {row.hit.file: row for row in findings.rows}, findings.groups
    grouped = {row.hit for rows in heaps.values() for row in rows}
    for issue in (Issue.MISLABELLED, Issue.OUTLIER, Issue.DUPLICATE):
        rows = [row for row in findings.surest(issue) if not row.decided and row.hit not in grouped]
        heaps[f"{TITLES[issue]}: {len(rows):,}"] = rows
    for title, rows in heaps.items():
        tiles = []
        for row in rows:
            tiles.append(tile(row, f"{fate(row)}. In {row.label or 'no class'}: {row.reason}", numbers[row.hit]))
            if original := by_file.get(row.original or ""):
                tiles.append(tile(original, f"Its original. {fate(original)}"))
        picking.show_paged(title, "", tiles, "audit", 112, 24)
    if unreadable := findings.surest(Issue.UNREADABLE):
        with st.expander(f"{count(len(unreadable), 'file')} could not be read"):
            st.dataframe([{"File": row.hit.file, "Reason": row.reason} for row in unreadable])
    if decisions:
        section("Your decisions", "The latest first. Select a picture to decide again.")
    by_target = {target_of(row): row for row in findings.rows}
    for some in gallery.page_of(editing.actions(decisions), "decisions", 5):
        rows = [by_target[each.target] for each in some]
        with st.container(border=True, gap="xsmall"):
            tiles = [tile(row, fate(row), numbers[row.hit]) for row in rows if row.picture]
            picking.show_paged(count(len(rows), "picture"), "", tiles, str(some[0].id), 84, 24)
            st.button("Undo", f"undo.{some[0].id}", icon=":material/undo:", on_click=history.undo, args=some)

    section("The cleaned copy", "A ZIP with the set in its own layout, less what is left out, and a report.")

    def clean(pipeline: Pipeline, folder: Path) -> downloads.Made:
        return count(write_cleaned(pipeline, findings, folder), "picture"), (), ""

    downloads.offer(
        task._replace(kind="cleaned", inputs=(found, decisions)), "Prepare the ZIP", "visdis-cleaned.zip", clean
    )
