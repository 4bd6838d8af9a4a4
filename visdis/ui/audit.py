"""The Audit page: check a labelled set, and review what is found in bulk."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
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
from visdis.types import Correction, Hit, Picture
from visdis.ui.shared import backend, controls, corrections, downloads, gallery, picking, uploads, url, work
from visdis.ui.shared.gallery import Tile, name_line
from visdis.ui.shared.text import count, plain, section

_HINTS = {
    "classes_from": "The column that holds the classes, or “folders” or “names”",
    "picture_folder": "The folder that holds a table's pictures",
}
_CLOSED = "-"  # stands in the URL for no set. With nothing there, the page opens the set that it last showed


def show() -> None:
    _remember_open_set()
    uploads.ask_for_path(
        "A folder for each class, an archive of one, or a table with labels", "folder", _CLOSED, _HINTS
    )
    if url.get("folder") in ("", _CLOSED):
        st.info("Name or upload a labelled set to begin.")
        _show_earlier_audits()
        return
    source = backend.pipeline().source(url.path("folder")).name
    with st.expander("Read it another way"), st.grid(2):
        for name, label in _HINTS.items():
            st.text_input(label, url.get(name), **controls.bound(name, url.get(name)))
    task, reading, found = _audit(source)
    decisions = stored_decisions(backend.own_store().history, found)
    findings = with_decisions(found, decisions)

    st.subheader(plain(findings.summary), anchor=False)
    st.caption(plain(reading))
    st.button("Open another set", icon=":material/folder_open:", on_click=_open, args=(_CLOSED,))
    for warning in findings.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    _show_hidden_senses(findings)
    review = _Review(source, findings)
    review.show_findings()
    review.show_decisions(decisions)

    def write(pipeline: Pipeline, folder: Path) -> downloads.Contents:
        return downloads.Contents(count(write_cleaned(pipeline, findings, folder), "picture"))

    section("The cleaned copy", "A ZIP with the set in its own layout, less what is left out, and a report.")
    cleaning = work.Task("cleaned", task.subject, (found, decisions))
    downloads.offer(cleaning, "Prepare the ZIP", "visdis-cleaned.zip", write)


def _remember_open_set() -> None:
    """Keep the open set for the session, as a link from another page does not carry it."""
    if url.get("folder"):
        st.session_state["audit.open"] = {name: url.get(name) for name in ("folder", *_HINTS)}
    elif "audit.open" in st.session_state:
        url.update(**st.session_state["audit.open"])


def _open(link: str) -> None:
    url.update(folder=link, **dict.fromkeys(_HINTS))


def _show_earlier_audits() -> None:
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
        link = backend.path_to_link(str(path))
        st.button(plain(path.name), f"audit.{link}", help=plain(link), on_click=_open, args=(link,))


def _audit(source: str) -> tuple[work.Task, str, Findings]:
    """Return the audit's task, a sentence on how the set was read, and the findings. End the page until then."""
    hints = [url.get(name) for name in _HINTS]

    def run(pipeline: Pipeline) -> tuple[str, Findings] | TwoReadings:
        try:
            labelled = open_set(pipeline, source, None, *hints)
        except TwoReadings as doubt:
            return doubt
        return f"Read as {labelled.summary}.", examine(pipeline, labelled)

    task = work.Task("audit", (source, KEYWORD), (backend.source_version(source), *hints))
    outcome = work.outcome(task, run, slow=True)
    if outcome is None:
        st.stop()
    if isinstance(outcome, TwoReadings):
        st.info("Which of these holds the classes?")
        with st.container(horizontal=True):
            for choice in outcome.choices:
                st.button(plain(choice), on_click=url.update, kwargs={"classes_from": choice})
        st.stop()
    return task, *outcome


def _show_hidden_senses(findings: Findings) -> None:
    for label, senses in findings.hidden_senses.items():
        section(f"“{label}” hides {len(senses)} senses")
        colour_of = colours(list(senses))
        strips = []
        for name, rows in senses.items():
            pictures = [Picture(row.picture, row.hit) for row in rows[:7]]
            heading = name_line(name, colour_of[name], count(len(rows), "picture"))
            strips.append(heading + gallery.strip(pictures, 64, clickable=False))
        gallery.show_rows(strips, "400px")


@dataclass
class _Review:
    """The findings as selectable tiles, and the user's decisions about them."""

    source: str
    findings: Findings

    @cached_property
    def _tile_names(self) -> dict[Hit, str]:
        """Each row's number, under which its tile is selected."""
        return {row.hit: str(number) for number, row in enumerate(self.findings.rows)}

    @cached_property
    def _rows_by_file(self) -> dict[str, Row]:
        return {row.hit.file: row for row in self.findings.rows}

    def show_findings(self) -> None:
        section(
            "Review",
            "The surest come first. The cleaned copy moves those in the wrong class "
            "and leaves out the others, unless you say otherwise.",
        )
        actions = {"Keep as it is": self._keep, "Drop": self._drop}
        classes = list(self.findings.senses)
        picking.action_bar(self.source, set(self._tile_names.values()), classes, self._move, actions)
        for title, rows in self._groups().items():
            tiles = []
            for row in rows:
                tiles.append(self._tile(row, f"{_fate(row)}. In {row.label or 'no class'}: {row.reason}"))
                original = self._rows_by_file.get(row.original or "")
                if original:
                    caption = f"Its original. {_fate(original)}"
                    tiles.append(Tile(Picture(original.picture, original.hit), caption, clickable=False))
            picking.show_paged(title, "", tiles, "audit", size=112, page_size=24)
        unreadable = self.findings.surest(Issue.UNREADABLE)
        if unreadable:
            with st.expander(f"{count(len(unreadable), 'file')} could not be read"):
                st.dataframe([{"File": row.hit.file, "Reason": row.reason} for row in unreadable])

    def show_decisions(self, decisions: Sequence[Correction]) -> None:
        if not decisions:
            return
        section("Your decisions", "The latest first. Select a picture to decide again.")
        rows_by_target = {target_of(row): row for row in self.findings.rows}
        undo = backend.own_store().history.undo
        for action in gallery.page_of(corrections.actions(decisions), "decisions", 5):
            rows = [rows_by_target[decision.target] for decision in action]
            tiles = [self._tile(row, _fate(row)) for row in rows if row.picture]
            with st.container(border=True, gap="xsmall"):
                picking.show_paged(count(len(rows), "picture"), "", tiles, str(action[0].id), size=84, page_size=24)
                st.button("Undo", f"undo.{action[0].id}", icon=":material/undo:", on_click=undo, args=action)

    def _groups(self) -> dict[str, list[Row]]:
        """Return the undecided findings by title: those that show one thing together, and then the rest by kind."""
        groups = self.findings.groups
        grouped = {row.hit for rows in groups.values() for row in rows}
        for issue in (Issue.MISLABELLED, Issue.OUTLIER, Issue.DUPLICATE):
            rows = [row for row in self.findings.surest(issue) if not row.decided and row.hit not in grouped]
            groups[f"{TITLES[issue]}: {len(rows):,}"] = rows
        return groups

    def _tile(self, row: Row, caption: str) -> Tile:
        return Tile(Picture(row.picture, row.hit), caption, pick=self._tile_names[row.hit])

    def _move(self, tile_names: list[str], label: str | None) -> None:
        rows = [self.findings.rows[int(name)] for name in tile_names]
        decide(backend.own_store().history, self.findings, rows, label)

    def _keep(self, tile_names: list[str]) -> None:
        self._move(tile_names, None)

    def _drop(self, tile_names: list[str]) -> None:
        self._move(tile_names, DROP)


def _fate(row: Row) -> str:
    """Return what the cleaned copy does with a picture."""
    if row.cleaned_label is None:
        return "Left out"
    verb = "Stays in" if row.cleaned_label == row.label else "Moves to"
    return f"{verb} {row.cleaned_label or 'no class'}"
