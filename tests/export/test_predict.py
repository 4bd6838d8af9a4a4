"""An export's predict.py and model card."""

import runpy

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from PIL import Image, ImageOps

import visdis
from benchmarks.predict_agreement import run_predict
from tests.shapes import draw
from visdis.pipeline.corrections.edits import placing


def imported(out):
    return runpy.run_path(str(out / "classifier/predict.py"))["Classifier"]


def small_ring(number, side):
    scene = draw("junk", number)[0].resize((400, 400))
    scene.paste(draw("ring", number)[0].resize((side, side), Image.Resampling.LANCZOS), (60, 180))
    return scene


def assert_same_answers(answers, expected):
    """visdis may compute in int8, and the script computes in floats."""
    assert [answer["sense"] or "" for answer in answers] == expected["sense"].fillna("").tolist()
    for answer, probabilities in zip(answers, expected["probabilities"], strict=True):
        assert answer["probabilities"] == pytest.approx(probabilities, abs=0.1)


@pytest.mark.slow
def test_the_command_gives_the_answers_of_visdis_without_visdis(table, cache, out, tmp_path, monkeypatch):
    visdis.run("shape", table, cache=cache).export(out)
    draw("ring", 70)[0].save(tmp_path / "ring.png")
    draw("grid", 71)[0].resize((1400, 1100)).save(tmp_path / "large.jpg")
    draw("junk", 70)[0].save(tmp_path / "junk.png")
    transparent = Image.new("RGBA", (128, 128))
    transparent.putalpha(draw("stripe", 70)[0].convert("L").point(lambda value: 255 * (value < 170)))
    transparent.save(tmp_path / "transparent.png")
    small_ring(62, 110).save(tmp_path / "small.png")
    (tmp_path / "page.jpg").write_text("<html>")
    files = [tmp_path / name for name in ("ring.png", "large.jpg", "junk.png", "transparent.png", "small.png")]

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    *answers, page = run_predict(out, [*files, tmp_path / "page.jpg"])
    assert [answer["file"] for answer in answers] == list(map(str, files))
    assert [answer["sense"] for answer in answers] == ["ring shape", "grid shape", None, "stripe shape", "ring shape"]
    assert page["skipped"] and page["sense"] is None and page["score"] is None
    assert_same_answers(answers, visdis.load_classifier(out).classify(files))
    monkeypatch.setattr("visdis.pipeline.steps.crops.MIN_SCORE_FOR_CROP", 1)
    assert visdis.load_classifier(out).classify(files[-1])["sense"].isna().all()  # so its crop gave the sense


@pytest.mark.slow
def test_the_import_refuses_what_was_ruled_out_or_left_out(table, cache, out):
    inverted_rings = [ImageOps.invert(draw("ring", number)[0]) for number in range(50, 56)]
    found = visdis.run("shape", table, cache=cache, not_=[*inverted_rings, "checkerboard"])
    found.export(out, only=["ring shape"])
    pictures = [draw("ring", 62)[0], ImageOps.invert(draw("ring", 60)[0]), draw("stripe", 70)[0], draw("grid", 70)[0]]
    classifier = imported(out)()
    answers = [classifier.classify(picture) for picture in pictures]
    assert [answer["sense"] for answer in answers] == ["ring shape", None, None, None]
    assert_same_answers(answers, visdis.load_classifier(out).classify(pictures))


@pytest.mark.slow
def test_the_import_has_learned_from_the_answers(pipeline, shape, table, cache, out):
    result = pipeline.run(shape)
    grids = [each.picture.id for each in result.results if each.sense == "grid shape"]
    pipeline.store.history.correct(shape.source, shape.keyword, placing(result.selection, grids[:3], "stripe shape"))
    visdis.run("shape", table, cache=cache).export(out)
    pictures = [draw(kind, 70)[0] for kind in ("ring", "grid", "junk")]
    answers = list(map(imported(out)().classify, pictures))
    assert [answer["sense"] for answer in answers] == ["ring shape", "stripe shape", None]
    assert_same_answers(answers, visdis.load_classifier(out).classify(pictures))


@pytest.mark.slow
def test_the_import_follows_the_papers_settings_and_refuses_bad_input(table, cache, out):
    visdis.run("shape", table, cache=cache, preset="literal").export(out)
    pictures = [draw(kind, 70)[0] for kind in ("ring", "stripe", "grid")]
    load = imported(out)
    classifier = load()
    assert_same_answers(list(map(classifier.classify, pictures)), visdis.load_classifier(out).classify(pictures))

    with pytest.raises(ValueError, match="from 0 to 1"):
        load(threshold=50)
    weights = out / "classifier/weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"four")
    with pytest.raises(ValueError, match="is damaged"):
        load()


def card_of(out):
    text = (out / "classifier/README.md").read_text(encoding="utf-8")
    return BeautifulSoup(MarkdownIt().enable("table").render(text), "html.parser")


def test_the_card_says_that_no_accuracy_was_measured_and_keeps_names_as_text(table, cache, out):
    name = "a|b ![c](d) <img src=e>"
    visdis.run("shape", table, cache=cache, strictness=0.65).correct(rename={"ring shape": name}).export(out)
    card = card_of(out)
    assert sorted(row.td.text for row in card.select("tbody tr")) == [name, "grid shape", "stripe shape"]
    assert not card.select("img, a")
    for words in ("reaches 0.65", "No accuracy was measured", "from results.csv", "facebook/dinov2-small", "siglip"):
        assert words in card.text
    assert str(table.parent) not in card.text


def test_the_card_gives_the_measured_accuracy(table, cache, out, tmp_path):
    labels = tmp_path / "labels.csv"
    rows = [f"{table.parent}/images/{kind}-{n}.png,{kind}" for kind in ("ring", "grid") for n in range(50, 54)]
    rows.append(f"{table.parent}/images/ring-0.png,grid")  # a wrong label, which the figure must show
    labels.write_text("\n".join(["file,sense", *rows]))
    visdis.run("shape", table, cache=cache, labels=labels).export(out)
    card = card_of(out)
    assert "accuracy is 90%" in card.text and "on 9 labelled pictures" in card.text
    assert [cell.text for cell in card.select("table")[1].select("td")] == ["grid", "4 of 5", "ring", "4 of 4"]
