import csv

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visdis.errors import VisdisError
from visdis.sources.files import grids
from visdis.sources.files.keywords import read_keywords
from visdis.sources.files.tables import read_table

CLEAN = "query,rank,file\ncafé,1,a.jpg\nsea bass,2,b c.jpg\n"
ROWS = [("café", "1", "a.jpg"), ("sea bass", "2", "b c.jpg")]


def rows(path):
    return [(row["query"], row["rank"], row["file"]) for _, row in read_table(path, {"file"}).rows]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode(),
        CLEAN.replace(",", " , ").replace("\n", "\r").encode(),
        ("Photo\nMade on Monday, by me\n\n" + CLEAN.replace("\n", "\n,,\n")).encode(),
        CLEAN.replace("query,rank,file", "Search Query,Position,File_Name").encode(),
        (CLEAN + "query,rank,file\n").encode(),
    ],
)
def test_text_as_people_save_it(tmp_path, data):
    (tmp_path / "t.csv").write_bytes(data)
    assert rows(tmp_path / "t.csv") == ROWS


@pytest.mark.parametrize("english_rows", [0, 300])
@pytest.mark.parametrize(
    ("encoding", "captions"),
    [
        ("cp1251", ["стакан воды", "Ёлка в лесу"]),
        ("cp1251", ["Мяч"]),
        ("cp1250", ["łódź na jeziorze", "piłka nożna"]),
        ("cp1253", ["ένα ποτήρι νερό"]),
        ("cp932", ["テーブルの上に水の入ったグラスがあります", "赤ワインを飲んでいる人の写真"]),
        ("gbk", ["一杯水在桌子上", "红酒杯"]),
        ("cp1252", ["a jalapeño on a table"]),
        ("cp1252", ["naïve pâté"]),
        ("cp1252", ["große Straße"]),
    ],
)
def test_captions_in_a_windows_code_page(tmp_path, encoding, captions, english_rows):
    captions = ["a sea bass on ice"] * english_rows + captions
    lines = [f"image_{number}.jpg,{caption}" for number, caption in enumerate(captions)]
    path = tmp_path / "captions.csv"
    path.write_bytes("\r\n".join(["file,caption", *lines]).encode(encoding))
    assert [row["caption"] for _, row in read_table(path, {"file"}).rows] == captions


def test_every_format(tmp_path):
    frame = pd.DataFrame({"query": ["café", "sea bass"], "rank": [1.0, 2.0], "image": ["a.jpg", "b c.jpg"]})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "t.json", orient="records")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Results", startrow=2)
    assert [rows(path) for path in tmp_path.iterdir()] == [ROWS] * 4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "a,b\n1,2\n", "no header row"),
        ("t.csv", "", "no header row"),
        ("t.csv", 'file,caption\na.jpg,"open\nb.jpg,dog\n', "quot"),
        ("t.xlsx", "file\n", "Cannot read"),
        ("t.parquet", "file\n", "Cannot read"),
        ("t.jsonl", '{"file": "a"}\n{oops', "Line 2"),
    ],
)
def test_faults_are_explained(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(VisdisError, match=message):
        rows(tmp_path / name)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "MAX_TABLE_BYTES", 10)
    (tmp_path / "t.csv").write_bytes(CLEAN.encode())
    with pytest.raises(VisdisError, match="Split it"):
        rows(tmp_path / "t.csv")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("ab é日,;\t|\"'\n", max_size=12), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_caption_survives_any_separator(tmp_path_factory, captions, separator):
    path = tmp_path_factory.getbasetemp() / "captions.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("file", "caption"), *(("a.jpg", c) for c in captions)])
    assert [row["caption"] for _, row in read_table(path, {"file"}).rows] == [c.strip() for c in captions]


@pytest.mark.parametrize(
    "text",
    [
        "bass\n\n hot dog \r\nBass\n",
        "# fish\nbass\nhot dog",
        "n;Keyword\n1;bass\n2;hot dog",
        "```\nbass\nhot dog\n```",
        "```csv\nkeyword,n\nbass,1\nhot dog,2\n```",
        "Keyword\n- bass\n- hot dog",
        "1. bass\n2.hot dog",
        "(9) bass\n10) hot dog",
        "1 - bass\n2:  hot dog",
    ],
)
def test_batch_files(tmp_path, text):
    (tmp_path / "batch.txt").write_text(text)
    assert read_keywords(tmp_path / "batch.txt") == (["bass", "hot dog"], [])


def test_a_keywords_own_number_stays(tmp_path):
    (tmp_path / "batch.txt").write_text("8 ball\n3.5 inch disk\n1:24 model\n4. 747")
    assert read_keywords(tmp_path / "batch.txt")[0] == ["8 ball", "3.5 inch disk", "1:24 model", "747"]


def test_a_closing_total_is_no_keyword_and_is_reported(tmp_path):
    (tmp_path / "batch.csv").write_text("keyword,n\nbass,1\nTotal,1\n")
    assert read_keywords(tmp_path / "batch.csv") == (["bass"], ["Total"])


def test_a_stray_byte_is_refused_but_windows_1252_opens(tmp_path):
    path = tmp_path / "batch.txt"
    path.write_bytes("café\ncrème\n".encode() + b"b\xe4r\n")
    with pytest.raises(VisdisError, match=r"(?i)line 3"):
        read_keywords(path)
    path.write_bytes("café\ncrème\nbär\n".encode("cp1252"))
    assert read_keywords(path)[0] == ["café", "crème", "bär"]


def test_deeply_nested_json_is_a_message(tmp_path):
    (tmp_path / "deep.json").write_text('[{"file": ' + "[" * 600 + "]" * 600 + "}]")
    with pytest.raises(VisdisError):
        list(read_table(tmp_path / "deep.json", {"file"}).rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "no keywords"),
        ("word,n\nbass,1\n", "several columns"),
        ("bass\nkeyword\ndog\n", 'below "bass"'),
        ('bass\n"hot dog\ncat\n', "quote"),
    ],
)
def test_unusable_batch_files(tmp_path, text, message):
    (tmp_path / "batch.csv").write_text(text)
    with pytest.raises(VisdisError, match=message):
        read_keywords(tmp_path / "batch.csv")
