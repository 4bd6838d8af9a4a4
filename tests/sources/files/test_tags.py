"""Tags beside and inside pictures, and folders as other tools name them."""

import struct

import pytest
from PIL import Image

from tests.sources.files.writing import found, queries, write
from visdis.sources.files.captions import Captioned
from visdis.sources.files.local import open_local
from visdis.types import Hit

XMP = """<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:creator><rdf:Seq><rdf:li>Ann</rdf:li></rdf:Seq></dc:creator>
<dc:subject><rdf:Bag><rdf:li>bike</rdf:li><rdf:li>café</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


def captions(folder, options):
    return {result.hit.file: result.hit.title for result in open_local(folder, options).collection.hits}


@pytest.mark.parametrize("name", ["a.txt", "a.caption", "a.jpg.tags", "a.wd14", "a_tags.txt", "a.caption.txt"])
def test_a_text_file_of_any_name_gives_its_picture_a_caption(tmp_path, options, name):
    write(tmp_path, {"a.jpg": "", "b.jpg": "", "c.jpg": "", name: "bike, café\n"})
    assert captions(tmp_path, options) == {"a.jpg": "bike, café", "b.jpg": "", "c.jpg": ""}
    assert not open_local(tmp_path, options).reading("bike").skipped


def test_boxes_settings_and_videos_are_no_captions(tmp_path, options):
    beside = {"a.txt": "0 0.5 1e-3", "a.aae": "<plist>edit</plist>", "a.pp3": "[Version]\nApp=x", "a.mov": "ftyp\0qt x"}
    assert captions(write(tmp_path, {"a.jpg": "", **beside}), options) == {"a.jpg": ""}


def test_xmp_and_iptc_keywords_are_captions(tmp_path, options):
    picture = Image.new("RGB", (8, 8))
    for name in ("xmp.jpg", "xmp.webp"):
        picture.save(tmp_path / name, xmp=XMP.encode())
    picture.save(tmp_path / "beside.png")
    picture.save(tmp_path / "damaged.jpg", xmp=XMP.encode()[:200])
    write(tmp_path, {"beside.xmp": XMP})
    records = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(word)) + word for word in (b"bike", "café".encode()))
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    picture.save(tmp_path / "iptc.jpg", extra=b"\xff\xed" + struct.pack(">H", len(block) + 2) + block)
    tagged = dict.fromkeys(["xmp.jpg", "xmp.webp", "beside.png", "iptc.jpg"], "bike, café")
    assert captions(tmp_path, options) == tagged | {"damaged.jpg": ""}


@pytest.mark.parametrize(("query", "pictures"), [("バイク", "0"), ("摩托车", "2"), ("bmw", "0"), ("ハイク", "")])
def test_captions_without_spaces_are_searched(query, pictures):
    titles = ["赤いBMWのバイクが走る", "猫が寝ている", "一辆摩托车停在路边"]
    source = Captioned("test", [Hit(str(number), f"/{number}", title) for number, title in enumerate(titles)])
    assert "".join(found(source, query)) == pictures


@pytest.mark.parametrize("quotes", ["“{}”", "'{}'", '"{}"'])
def test_a_quoted_folder_holds_the_keywords_own_results(tmp_path, options, quotes):
    own = quotes.format("bike")
    source = open_local(write(tmp_path, [f"{own}/1.jpg", quotes.format("dirt bike") + "/1.jpg"]), options)
    assert found(source, "bike") == [f"{own}/1.jpg"]
    assert queries(source, "bike") == ["dirt bike"]


def test_classes_may_be_filed_under_their_first_letter(tmp_path, options):
    filed = write(tmp_path / "filed", ["train/b/bicycle/1.jpg", "train/b/bus/1.jpg", "train/m/motorbike/1.jpg"])
    assert queries(open_local(filed, options), "bike") == ["bicycle", "bus", "motorbike"]
    letters = write(tmp_path / "letters", ["a/ann/1.jpg", "a/bob/1.jpg", "b/ann/1.jpg", "b/bob/1.jpg"])
    assert queries(open_local(letters, options), "sign") == ["a", "b"]
