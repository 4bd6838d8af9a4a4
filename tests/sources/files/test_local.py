import json
from dataclasses import replace

import pytest

from tests.sources.files.writing import found, queries, write
from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.files.local import open_local
from visdis.types import Hit, Page

RANKED = """keyword,query,rank,file,author,license
bass,BASS,10,pics\\b.jpg,,
bass,bass,9,a.jpg,Ann,CC0
bass,bass,11,a.jpg,,
bass,sea bass,1,https://example.org/c.jpg,,
bat,fruit bat,1,d.jpg,,
"""


@pytest.fixture
def options(tmp_path):
    return SourceOptions(tmp_path / "unpacked")


def test_ranked_table(tmp_path, options):
    source = open_local(write(tmp_path, {"r.csv": RANKED}) / "r.csv", options)
    assert source.search("Bass", "Bass").hits == (
        Hit("a.jpg", str(tmp_path / "a.jpg"), creator="Ann", licence="CC0"),
        Hit("pics\\b.jpg", str(tmp_path / "pics" / "b.jpg")),
    )
    assert source.search("bass", "sea bass").hits[0].location == "https://example.org/c.jpg"
    assert queries(source, "bass") == ["sea bass"]
    assert source.search("bass", "fruit bat") == source.search("bat", "bat") == Page(())
    with pytest.raises(VisdisError, match="keywords: bass, bat"):
        source.search("cat", "cat")


@pytest.mark.parametrize(
    ("row", "message"), [("bass,bass,top,e.jpg", 'Row 7.*"top"'), ("bass,,1,e.jpg", "Row 7.*no query")]
)
def test_a_faulty_row_is_named_each_time(tmp_path, options, row, message):
    source = open_local(write(tmp_path, {"r.csv": RANKED + row}) / "r.csv", options)
    for _ in range(2):
        with pytest.raises(VisdisError, match=message):
            found(source, "bass")


def test_rows_are_not_parsed_before_a_search(tmp_path, options):
    source = open_local(write(tmp_path, {"r.csv": RANKED + "bass,bass,top,e.jpg"}) / "r.csv", options)
    assert source.name == str(tmp_path / "r.csv")
    assert source.version()


def test_a_folder_for_each_query(tmp_path, options):
    names = ["bass/10.jpg", "bass/2.JPG", "bass/._2.JPG", "bass/log.csv", "sea_bass/bing/é.webp", "__MACOSX/a.jpg"]
    source = open_local(write(tmp_path / "crawl", names), options)
    assert found(source, "bass") == ["bass/2.JPG", "bass/10.jpg"]
    assert found(source, "bass", "sea bass") == ["sea_bass/bing/é.webp"]
    assert (source.keywords(), queries(source, "bass"), found(source, "fish")) == (["bass"], ["sea bass"], [])


def test_a_change_gives_a_new_version_and_new_results(tmp_path, options):
    source = open_local(write(tmp_path / "crawl", ["bass/1.jpg", "sea bass/1.jpg"]), options)
    before = source.version()
    assert (found(source, "bass"), source.version()) == (["bass/1.jpg"], before)
    write(tmp_path / "crawl", ["bass/2.jpg"])
    assert source.version() != before
    assert found(source, "bass") == ["bass/1.jpg", "bass/2.jpg"]


COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
    "annotations": [{"image_id": 1, "caption": "A sea bass."}, {"image_id": 2, "caption": "A cat."}],
}


@pytest.mark.parametrize(
    "texts",
    [
        {"val/a.txt": "A sea bass.", "val/b.jpg.txt": "A cat."},
        {"val/metadata.csv": "file_name,text\na.jpg,A sea bass.\nb.jpg,A cat.\n", "val/sizes.csv": "w,h\n1,2"},
        {"metadata.jsonl": '{"image": "val/a.jpg", "title": "Dinner", "tags": ["sea bass", "plate"]}'},
        {"annotations/captions_val.json": json.dumps(COCO)},
        {"val/captions.json": json.dumps(COCO), "settings.json": "{not json"},
    ],
)
def test_captions_in_a_folder(tmp_path, options, texts):
    source = open_local(write(tmp_path / "set", {"val/a.jpg": "", "val/b.jpg": ""} | texts), options)
    assert [hit.location for hit in source.search("bass", "bass").hits] == [str(tmp_path / "set/val/a.jpg")]
    assert queries(source, "bass") == ["sea bass"]


@pytest.mark.parametrize(
    ("files", "pictures"),
    [
        (["bass.jpg", "cat.jpg"], 2),
        (["2023/bass.jpg", "100APPLE/cat.jpg"], 2),
        ({"bass.jpg": "", "bass.txt": "0 0.5 0.5 0.1 0.1"}, 1),
    ],
)
def test_all_of_a_bare_folder_is_the_keywords_results(tmp_path, options, files, pictures):
    source = open_local(write(tmp_path / "photos", files), options)
    assert len(found(source, "bass")) == pictures
    assert queries(source, "bass") == []


@pytest.mark.parametrize(
    ("files", "name", "message"),
    [
        ([], "gone", "no readable file"),
        (["notes.doc"], "", "no pictures"),
        (["a.jpg"], "a.jpg", "not a source"),
        ({"a.csv": RANKED, "b.csv": RANKED}, "", "several tables of pictures: a.csv, b.csv"),
        ({"a.csv": "file,caption\n"}, "a.csv", "names no pictures"),
    ],
)
def test_what_is_no_source_is_explained(tmp_path, options, files, name, message):
    with pytest.raises(VisdisError, match=message):
        found(open_local(write(tmp_path, files) / name, options), "bass")


@pytest.mark.parametrize(
    "file", ["../private/a.jpg", "..\\private\\a.jpg", "{}/a.jpg", "file://{}/a.jpg", "link/a.jpg"]
)
@pytest.mark.parametrize("place", ["shared", "unpacked/upload"])
def test_roots_and_uploads_confine_a_table(tmp_path, options, place, file):
    private = write((tmp_path / place).parent / "private", ["a.jpg"])
    folder = write(tmp_path / place, {"in.csv": "query,file\nbass,a.jpg"})
    write(folder, {"out.csv": f"query,file\nbass,{file.format(private)}"})
    (folder / "link").symlink_to(private)
    options = replace(options, roots=(folder,) if place == "shared" else None)
    assert found(open_local(folder / "in.csv", options), "bass") == ["a.jpg"]
    with pytest.raises(VisdisError, match="outside"):
        found(open_local(folder / "out.csv", options), "bass")


def test_roots_confine_the_source_and_its_links(tmp_path, options):
    write(tmp_path, ["shared/bass.jpg", "shared-not/bass.jpg"])
    (tmp_path / "shared/more").symlink_to(tmp_path / "shared-not")
    (tmp_path / "shared/loop").symlink_to(tmp_path / "shared")
    assert len(found(open_local(tmp_path / "shared", options), "bass")) == 2
    for name in ["shared", "shared-not", "shared/more", "gone"]:
        with pytest.raises(VisdisError, match="outside"):
            found(open_local(tmp_path / name, replace(options, roots=(tmp_path / "shared",))), "bass")


@pytest.mark.parametrize("name", ["urls.txt", "urls.csv"])
def test_a_list_of_urls_is_one_search_in_its_order(tmp_path, options, name):
    urls = [f"https://example.org/w_30,h_20/{end}" for end in ("b.jpg", "a?size=1,2", "photo")]
    source = open_local(write(tmp_path, {name: "\n{}\n\n{}\r\n {}\n\n".format(*urls)}) / name, options)
    assert found(source, "bass") == urls


def test_a_keyword_is_no_part_of_a_longer_word(tmp_path, options):
    files = {"vacation/a.jpg": "", "vacation/a.txt": "a cat", "home/b.jpg": "", "home/b.txt": "a dog"}
    assert found(open_local(write(tmp_path / "photos", files), options), "cat") == ["vacation/a.jpg"]


def test_gallery_dls_number_for_a_licence_is_spelt_out(tmp_path, options):
    record = {"category": "flickr", "subcategory": "search", "extension": "jpg", "title": "bass", "license": "4"}
    source = open_local(write(tmp_path / "saved", {"1.jpg": "", "1.jpg.json": json.dumps(record)}), options)
    [hit] = source.search("bass", "bass").hits
    assert (hit.licence, hit.licence_url) == ("CC BY 2.0", "https://creativecommons.org/licenses/by/2.0/")
