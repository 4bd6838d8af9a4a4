"""Indexing a folder in the app."""

import shutil
import threading

import pytest

from tests.icons import files_showing
from tests.ui.conftest import settle
from tests.ui.moves import words


@pytest.mark.slow
def test_a_folder_is_indexed_and_a_subject_becomes_the_keyword(visit, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for file in [*files_showing("credit card", 8), *files_showing("soccer ball", 8)]:
        shutil.copy(file, folder)
    app = visit(source=folder, keyword="")
    next(button for button in app.button if button.label.startswith("Index this folder")).click().run()
    for thread in threading.enumerate():
        if thread.name == "visdis-indexing":
            thread.join(240)
    assert "16 of 16 pictures indexed" in words(settle(app))
    subjects = [button for button in app.button if button.label.endswith("\\)")]
    assert len(subjects) == 2
    name = subjects[0].label.rpartition(" ")[0]
    subjects[0].click()
    assert f"“{name}” has" in words(settle(app))
