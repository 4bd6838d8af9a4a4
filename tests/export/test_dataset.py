import io
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps
from torchvision.datasets import ImageFolder

from tests.export.exports import contents, manifest, row_of, write_dataset
from tests.servers import Reply, Web
from tests.shapes import draw, kind_of, png
from visdis.errors import VisdisError
from visdis.export.copies import Copy
from visdis.export.options import DatasetOptions
from visdis.images.decode import compact, decode
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.types import Correction, Edit, Hit, Member, Picture, Sense, Skipped

PLAIN = DatasetOptions()


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def large(kind, number):
    return saved(draw(kind, number)[0].resize((1500, 1200)), "JPEG")


def only(pipeline, result, *pictures):
    """The result with one sense, made of these (hit, bytes)."""
    stored = (Picture(pipeline.store.pictures.put(compact(data)), hit) for hit, data in pictures)
    members = tuple(Member(picture, True, "", 1.0, (0, 0, 0.5, 0.25)) for picture in stored)
    return replace(result, senses=(Sense("ring", "ring", (), members),))


def test_image_folder_loads_each_sense_with_its_own_pictures(pipeline, result, out):
    written = write_dataset(pipeline, [result], out, PLAIN)
    loaded = ImageFolder(out / "images")
    assert loaded.classes == sorted(result.names)
    assert len(list(loaded)) == written.pictures == sum(len(sense.kept) for sense in result.senses) > 30
    kinds = {str(out / row["path"]): kind_of(row["file"]) for row in manifest(out) if row["path"]}
    assert len({(kinds[file], label) for file, label in loaded.samples}) == 3


def test_the_manifest_accounts_for_every_picture(pipeline, result, out):
    write_dataset(pipeline, [replace(result, skipped=(Skipped("gone.png", "missing file"),))], out, PLAIN)
    rows = manifest(out)
    assert sum(bool(row["sense"]) for row in rows) == sum(len(sense.members) for sense in result.senses)
    assert {row["path"] for row in rows if row["kept"] == "true"} == {f"images/{f}" for f in contents(out / "images")}
    assert all(row["reason"] and not row["path"] for row in rows if row["kept"] == "false")
    assert row_of(out, "images/junk-11.png")["kept"] == "false"
    assert row_of(out, "gone.png")["reason"] == "missing file"
    grid = row_of(out, "images/grid-10.png")
    assert grid["query"] == "grid shape" and 0 <= float(grid["x0"]) < float(grid["x1"]) <= 1


def test_the_webs_text_is_no_formula(pipeline, result, out):
    hit = Hit("-a.png", "https://example.org/a.png", '=1+1\n"two"', creator=" @Zoë", licence="+\ud800")
    write_dataset(pipeline, [only(pipeline, result, (hit, png("ring", 1)))], out, PLAIN)
    row = manifest(out)[0]
    cells = [row[column] for column in ("file", "title", "creator", "licence", "url")]
    assert cells == ["'-a.png", '\'=1+1 | "two"', "' @Zoë", "'+?", hit.location]


def test_a_sense_that_keeps_nothing_has_no_folder(pipeline, result, out):
    first, *rest = result.senses
    empty = replace(first, members=tuple(replace(m, kept=False, reason="unlike every sense") for m in first.members))
    written = write_dataset(pipeline, [replace(result, senses=(empty, *rest))], out, PLAIN)
    assert ImageFolder(out / "images").classes == sorted(sense.name for sense in rest)
    assert written.warnings == (f"{first.name} is left out: it kept no picture.",)


def test_nothing_to_export_leaves_nothing(pipeline, result, out):
    with pytest.raises(VisdisError, match="nothing to export"):
        write_dataset(pipeline, [replace(result, senses=())], out, PLAIN)
    assert list(out.parent.iterdir()) == []


@pytest.mark.reopens_store
def test_corrections_survive_cleaning_and_show_in_the_export(pipeline, shape, table, result, out):
    ids = {member.picture.hit.file: member.picture.id for sense in result.senses for member in sense.members}
    corrections = [
        Correction(Edit.RENAME, "grid shape", "chess/board"),
        Correction(Edit.DROP_PICTURE, ids["images/grid-10.png"]),
        Correction(Edit.PLACE, ids["images/stripe-10.png"], "grid shape"),
    ]
    pipeline.store.history.correct(shape.source, "shape", corrections)
    pipeline.store.upkeep.clean()
    write_dataset(pipeline, [pipeline.run(make_request(pipeline, "shape", table, meaning="off"))], out, PLAIN)
    assert row_of(out, "images/grid-10.png")["reason"] == "you dropped it"
    moved = row_of(out, "images/stripe-10.png")["path"]
    assert moved.startswith("images/chess board/") and (out / moved).read_bytes() == png("stripe", 10)


def test_a_local_picture_comes_from_its_own_file_unless_that_changed(pipeline, result, out, tmp_path):
    pictures = [
        (Hit(name, str(tmp_path / name)), large("ring", n)) for n, name in enumerate(("same", "edited", "gone"))
    ]
    (tmp_path / "same").write_bytes(pictures[0][1])
    (tmp_path / "edited").write_bytes(large("grid", 0))
    written = write_dataset(pipeline, [only(pipeline, result, *pictures)], out, PLAIN)
    rows = manifest(out)[:3]
    assert [row["note"] for row in rows] == ["", "stored copy: the file has changed", "stored copy: missing file"]
    expected = [pictures[0][1], compact(pictures[1][1]), compact(pictures[2][1])]
    assert [(out / row["path"]).read_bytes() for row in rows] == expected
    assert "stands in for 2" in written.warnings[0]


def test_originals_are_fetched_on_request_and_fall_back_with_a_note(cache, result, out, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pipeline = open_pipeline(cache, allow_private=True)
    with Web() as web:
        replies = large("ring", 0), Reply(b"", 404), large("junk", 0), b"<html>Sign in</html>"
        hits = [Hit(str(n), f"{web.url}/small/{n}", original=web.host(reply)) for n, reply in enumerate(replies)]
        found = only(pipeline, result, *((hit, png("ring", n)) for n, hit in enumerate(hits)))
        write_dataset(pipeline, [found], out, DatasetOptions(originals=True))
    rows = manifest(out)[:4]
    assert [Image.open(out / row["path"]).width for row in rows] == [1500, 128, 128, 128]
    for row, fault in zip(rows[1:], ("HTTP 404", "another picture", "HTML"), strict=True):
        assert fault in row["note"]


@pytest.fixture
def hosted(cache, result, monkeypatch):
    """Exports one web picture of this full size, with a least size. Gives the exported file's size."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pipeline = open_pipeline(cache, allow_private=True)

    def export(out, source, size, *, min_size=0, broken=(), **options):
        def at(width):
            return saved(draw("ring", 0)[0].resize((width, width * size[1] // size[0])), "JPEG")

        with Web() as web:
            paths = {width: f"/pictures/thumb/{width}px-A.jpg" for width in (330, 500, 960, 1280) if width < size[0]}
            paths[size[0]] = "/pictures/A.jpg"
            web._files |= {path: Reply(at(width)) for width, path in paths.items() if width not in broken}
            hit = Hit("A", web.url + paths[330], original=web.url + paths[size[0]], side=str(min(size)))
            found = only(pipeline, result, (hit, at(330)))
            found = replace(found, request=replace(result.request, source=source).but(min_size=min_size))
            write_dataset(pipeline, [found], out, DatasetOptions(**options))
        return Image.open(out / manifest(out)[0]["path"]).size

    return export


@pytest.mark.parametrize(
    ("source", "size", "options", "exported"),
    [
        ("commons", (1500, 1000), {}, (960, 640)),
        ("commons", (1000, 1500), {}, (500, 750)),
        ("commons", (900, 600), {}, (500, 333)),
        ("commons", (900, 600), {"min_size": 400}, (900, 600)),
        ("commons", (1500, 1000), {"min_size": 700}, (1280, 853)),
        ("commons", (1500, 1000), {"originals": True}, (1500, 1000)),
        ("commons", (1500, 1000), {"originals": True, "broken": [1500]}, (960, 640)),
        ("openverse", (600, 600), {}, (330, 330)),
        ("openverse", (600, 300), {}, (600, 300)),
        ("openverse", (600, 600), {"min_size": 400}, (600, 600)),
    ],
)
def test_a_web_picture_is_exported_at_a_size_to_train_on(hosted, out, source, size, options, exported):
    assert hosted(out, source, size, **options) == exported


@pytest.mark.parametrize("options", [{"broken": [960]}, {"crop": True, "boxes": "saliency"}])
def test_nothing_is_exported_under_the_least_size(hosted, out, options):
    with pytest.raises(VisdisError, match="at the least size"):
        hosted(out, "commons", (1500, 1000), min_size=400, **options)


def test_a_crop_is_cut_from_the_full_upright_picture(pipeline, result, out, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(draw("ring", 0)[0].resize((1600, 1200)), "JPEG", exif=exif)
    (tmp_path / "a.jpg").write_bytes(data)
    found = only(pipeline, result, (Hit("a.jpg", str(tmp_path / "a.jpg")), data))
    write_dataset(pipeline, [found], out, DatasetOptions(crop=True, boxes="saliency"))
    assert ImageFolder(out / "images")[0][0].size == (600, 400)


@pytest.mark.parametrize("kind", ["turned", "transparent", "deep", "CMYK", "GIF", "WEBP", "TIFF", "HEIF"])
def test_a_plain_loader_sees_what_visdis_saw(kind):
    image, exif = draw("stripe", 0)[0].resize((160, 96)), Image.Exif()
    exif[0x0112] = 6
    clear = Image.new("RGBA", image.size)
    clear.paste(image.crop((0, 0, 80, 96)))
    special = {
        "turned": saved(image, "JPEG", exif=exif),
        "transparent": saved(clear, "PNG"),
        "deep": saved(Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257), "PNG"),
        "CMYK": saved(image.convert("CMYK"), "JPEG"),
    }
    source = special.get(kind) or saved(image, kind)
    data, suffix = Copy(source).as_file()
    loaded = Image.open(io.BytesIO(data))
    assert (loaded.format, suffix) in (("JPEG", ".jpg"), ("PNG", ".png"))
    for seen in (loaded, ImageOps.exif_transpose(loaded)):  # torchvision's, and Hugging Face's
        assert np.abs(np.asarray(seen.convert("RGB"), dtype=float) - np.asarray(decode(source))).mean() < 2


def test_a_split_has_every_sense_on_both_sides(pipeline, result, out):
    first, *rest = result.senses
    lonely = Sense("lonely", "lonely", (), first.kept[:1])
    found = replace(result, senses=(replace(first, members=first.kept[1:]), *rest, lonely))
    written = write_dataset(pipeline, [found], out, DatasetOptions(test_share=0.25))
    train, test = (ImageFolder(out / "images" / split) for split in ("train", "test"))
    assert train.classes == test.classes == sorted(result.names)
    assert written.tests == len(test) == pytest.approx(written.pictures / 4, abs=2)
    assert written.warnings == ("lonely is left out: it has too few pictures to split.",)


@pytest.mark.slow
def test_near_duplicates_stay_on_one_side_across_keywords_and_collected_pictures(pipeline, table, out, tmp_path):
    copy = shutil.copytree(table.parent, tmp_path / "copy") / table.name
    for file in copy.parent.glob("images/grid-1?.png"):
        Image.open(file).save(file, "JPEG", quality=95)
    requests = [make_request(pipeline, "shape", table, pictures=10, collect=50)]
    requests.append(make_request(pipeline, "grid shape", copy, senses=["grid shape", "stripe shape"]))
    results = [pipeline.run(request) for request in requests]
    assert any(m.picture.id not in results[0].analysis.index.row for s in results[0].senses for m in s.kept)
    write_dataset(pipeline, results, out, DatasetOptions(test_share=0.5))
    kept = [row for row in manifest(out) if row["path"]]
    assert sum(uses == 2 for uses in Counter(row["file"] for row in kept).values()) > 15
    assert len({(row["file"], row["split"]) for row in kept}) == len({row["file"] for row in kept})
    assert {"grid shape (shape)", "grid shape (grid shape)"} < set(ImageFolder(out / "images/test").classes)


@pytest.mark.parametrize("share", [-0.1, 1, 20, float("nan")])
def test_a_test_share_is_a_fraction(share):
    with pytest.raises(VisdisError, match="test share"):
        DatasetOptions(test_share=share)
