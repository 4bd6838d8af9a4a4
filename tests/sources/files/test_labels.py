import pytest

from tests.sources.files.writing import write, zipped
from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.files.labels import read_labels

TABLE = "keyword,file,sense\nBass,a.jpg,fish\nbass,b.jpg,Fish\nbass,a.jpg,fish\nbass,c.jpg,\nbat,d.jpg,animal\n"


def labels(path, keyword="bass"):
    options = SourceOptions(path.parent / "unpacked")
    return [(label.hit.file, label.sense) for label in read_labels(path, keyword, options)]


def test_a_folder_for_each_sense_and_its_zip(tmp_path):
    names = ["test/bass_guitar/a.jpg", "test/fish/b.png", "test/fish/.DS_Store"]
    expected = [(names[0], "bass guitar"), (names[1], "fish")]
    assert labels(write(tmp_path / "set", names)) == labels(zipped(tmp_path / "set.zip", names)) == expected


def test_a_single_sense(tmp_path):
    assert labels(write(tmp_path / "set", ["fish/a.jpg"])) == [("fish/a.jpg", "fish")]


def test_a_table_alone_or_in_its_folder(tmp_path):
    folder = write(tmp_path / "set", {"labels.csv": TABLE, "a.jpg": ""})
    assert labels(folder / "labels.csv") == labels(folder) == [("a.jpg", "fish"), ("b.jpg", "fish")]


@pytest.mark.parametrize(
    ("text", "keyword", "message"),
    [
        (TABLE, "cat", "keywords: bass, bat"),
        (TABLE + "bass,a.jpg,guitar", "bass", 'both "fish" and "guitar"'),
        ("file,caption\na.jpg,fish", "bass", 'no column "sense"'),
        ("file,sense\na.jpg,", "bass", "no labelled pictures"),
    ],
)
def test_faults_are_explained(tmp_path, text, keyword, message):
    with pytest.raises(VisdisError, match=message):
        labels(write(tmp_path, {"labels.csv": text}) / "labels.csv", keyword)


def test_of_two_columns_the_one_that_names_no_files_holds_the_labels(tmp_path):
    folder = write(tmp_path / "set", {"labels.csv": "id,breed\na1,fish", "train/a1.jpg": ""})
    assert labels(folder / "labels.csv") == [("a1", "fish")]


def test_a_folder_for_each_keyword_holds_its_senses(tmp_path):
    folder = write(tmp_path / "set", ["Bass/fish/a.jpg", "Bass/guitar/b.jpg", "bat/animal/c.jpg"])
    assert labels(folder) == [("fish/a.jpg", "fish"), ("guitar/b.jpg", "guitar")]
    assert labels(folder, "bat") == [("animal/c.jpg", "animal")]
