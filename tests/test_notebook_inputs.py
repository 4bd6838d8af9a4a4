"""What a notebook holds goes in, and what it can show comes out."""

import io
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
from nbclient import NotebookClient
from PIL import Image

import visdis
from tests.pipeline.results import SHAPES
from tests.shapes import draw, png, searches
from visdis.errors import VisdisError

ROWS = [{"image": png(*picture), "query": query} for query, some in searches().items() for picture in some]


@pytest.fixture
def found(cache, table):
    return visdis.run("shape", table, cache=cache)


def test_a_picture_is_classified_alike_in_every_form(found):
    array = np.asarray(image := draw("grid", 70)[0])
    tensor = torch.tensor(array).permute(2, 0, 1) / 255
    forms = [image, array, array / 255, tensor, tensor[None], png("grid", 70), io.BytesIO(png("grid", 70))]
    answers = found.classify(*forms, [[image]], pd.DataFrame({"image": [image]}))
    assert list(answers["sense"]) == ["grid shape"] * 9 and answers["score"].nunique() == 1
    assert all(Image.open(path).size == image.size for path in answers["path"])


@pytest.mark.parametrize(
    ("given", "message"),
    [(3, "int is not a picture"), (np.full((9, 9, 3), -1.0), "normalisation"), (pd.DataFrame({"a": [1]}), "No column")],
)
def test_what_is_no_picture_is_explained(found, given, message):
    with pytest.raises(VisdisError, match=message):
        found.classify(given)


def test_a_search_in_memory_gives_the_tables_senses(found, cache):
    import datasets

    by_query = {query: [png(*picture) for picture in some] for query, some in searches().items()}
    dataset = datasets.Dataset.from_list(ROWS).cast_column("image", datasets.Image())
    for source in (by_query, pd.DataFrame(ROWS), dataset):
        assert visdis.run("shape", source, cache=cache).senses.equals(found.senses)


def test_a_result_gives_paths_features_and_a_gallery(found, table):
    assert list(found.pictures["path"]) == [str(table.parent / file) for file in found.pictures["file"]]
    assert np.linalg.norm(found.features, axis=1) == pytest.approx(np.ones(len(found.pictures)), abs=0.01)
    assert all(name in found._repr_html_() for name in SHAPES) and found._repr_html_().count("<img") == 30


def test_corrections_are_stored_and_undone(found, cache, table):
    strays = dict.fromkeys(["images/junk-0.png", "images/junk-1.png", "images/junk-2.png"], "noise")
    corrected = found.correct(merge={"stripe shape": "grid shape"}, rename={"ring shape": "target"}, move=strays)
    assert sorted(corrected.senses["sense"]) == ["grid shape", "noise", "target"]
    assert set(corrected.results.query("sense == 'noise'")["file"]) == strays.keys()
    assert visdis.run("shape", table, cache=cache).senses.equals(corrected.senses)
    assert corrected.undo().senses.equals(found.senses)
    with pytest.raises(VisdisError, match=r'no picture "a.png"'):
        found.correct(drop=["a.png"])


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/tour.ipynb", 4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    pages = [
        output.get("data", {}).get("text/html", "") for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("<img" in page for page in pages) == 3
    assert (tmp_path / "glass-set/README.md").exists()


@pytest.mark.slow
def test_the_notebook_of_the_papers_steps_runs_and_its_own_checks_hold(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/steps.ipynb", 4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    assert "visual senses" in notebook.cells[1].outputs[-1]["data"]["text/plain"]
