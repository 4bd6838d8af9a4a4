from PIL import Image

import visdis
from tests.shapes import draw


def test_a_small_object_is_found_by_its_crop_in_a_run_and_in_its_export(cache, table, tmp_path, monkeypatch):
    pictures = []
    for number, side in enumerate(range(90, 170, 10)):
        pictures.append(scene := draw("junk", 60 + number)[0].resize((400, 400)))
        scene.paste(draw("ring", 60 + number)[0].resize((side, side), Image.Resampling.LANCZOS), (60, 180))
    found = visdis.run("shape", table, cache=cache)
    found.export(tmp_path / "set")
    twice = [
        each.classify(pictures)["sense"].notna().tolist() for each in (found, visdis.load_classifier(tmp_path / "set"))
    ]
    monkeypatch.setattr("visdis.pipeline.steps.crops.MIN_SCORE_FOR_CROP", 1)
    assert twice[0] == twice[1] and sum(twice[0]) > found.classify(pictures)["sense"].notna().sum()
