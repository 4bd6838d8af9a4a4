"""The committed sample keeps the promises of docs/sources.md."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from scripts.icon_sample.credits import CONFIRMED

SAMPLE = Path(__file__).parents[3] / "visdis" / "sample"
KEYWORDS = (SAMPLE / "keywords.txt").read_text(encoding="utf-8").split()
CAPTIONS = pd.read_csv(SAMPLE / "captions.csv")
LABELS = pd.read_csv(SAMPLE / "labels.csv")
ROWS = pd.concat([CAPTIONS, LABELS])
CREDIT = ["creator", "licence", "licence_url", "page"]


def icon_sets(table):
    return {Path(file).name.split("--")[0] for file in table.file}


def results(keyword):
    return [words for words in CAPTIONS.caption.str.split() if keyword in words]


def test_tables_have_their_columns_and_no_empty_cell():
    assert list(CAPTIONS) == ["file", "caption", *CREDIT]
    assert list(LABELS) == ["keyword", "file", "sense", *CREDIT]
    assert CAPTIONS.notna().all(axis=None)
    assert LABELS.notna().all(axis=None)


def test_tables_list_each_picture_once():
    assert sorted(ROWS.file) == sorted(path.relative_to(SAMPLE).as_posix() for path in SAMPLE.glob("*/*.webp"))


def test_pictures_are_drawings_on_white():
    for file in ROWS.file:
        with Image.open(SAMPLE / file) as picture:
            assert (picture.size, picture.mode) == ((224, 224), "RGB"), file
            assert min(picture.getpixel((0, 0))) > 245, file
            assert picture.convert("L").getextrema()[0] < 240, file


def test_no_picture_is_repeated():
    assert len({(SAMPLE / file).read_bytes() for file in ROWS.file}) == len(ROWS)


def test_sample_is_small():
    assert sum(path.stat().st_size for path in SAMPLE.rglob("*") if path.is_file()) < 32_000_000
    assert KEYWORDS[0] == "mouse"
    assert len(results("glass")) <= 200
    assert max(len(results(keyword)) for keyword in KEYWORDS) <= 280


def test_captions_are_the_icons_own_names_without_styles():
    for file, caption in zip(CAPTIONS.file, CAPTIONS.caption, strict=True):
        assert caption.replace(" ", "-") in file.split("--")[1]
        assert not re.search(r" (bold|outline|filled|duotone|tone|24)$", caption)


def test_labelled_pictures_come_from_other_sets_and_creators():
    assert icon_sets(LABELS).isdisjoint(icon_sets(CAPTIONS))
    assert set(LABELS.creator).isdisjoint(CAPTIONS.creator)


# Plane and mouse are the hard cases: their main sense mostly goes by the bare keyword.
@pytest.mark.parametrize("keyword", sorted(set(KEYWORDS) - {"plane", "mouse"}))
def test_keyword_has_two_queries_of_four_pictures(keyword):
    modifiers = Counter(word for words in results(keyword) for word in set(words) - {keyword, "and", "of"})
    assert modifiers.most_common(2)[1][1] >= 4


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_keyword_has_two_labelled_senses_of_two_pictures(keyword):
    sizes = LABELS[LABELS.keyword == keyword].sense.value_counts()
    assert len(sizes) >= 2
    assert sizes.min() >= 2


def test_every_picture_has_the_licence_and_creator_that_its_sets_own_package_gives():
    assert icon_sets(ROWS) == set(CONFIRMED)
    for row in ROWS.itertuples():
        credit = CONFIRMED[Path(row.file).name.split("--")[0]]
        assert (row.creator, row.licence, row.licence_url) == (credit.creator, credit.licence, credit.licence_url)


def test_iconifys_known_mistakes_are_not_shipped():
    assert icon_sets(ROWS).isdisjoint({"game-icons", "fxemoji", "gg", "coolicons", "uil"})
    assert set(ROWS[ROWS.file.str.contains("/la--")].licence) == {"MIT"}


def test_every_set_is_credited_with_its_own_notice():
    credits = (SAMPLE / "CREDITS.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(.+?)` ", credits, re.MULTILINE)) == icon_sets(ROWS)
    for credit in CONFIRMED.values():
        assert f"{credit.notice}\n" in credits
    for wording in ("Permission is hereby granted", "Permission to use, copy", "Version 2.0, January 2004"):
        assert wording in credits


def test_the_vocabulary_carries_the_notices_of_its_sources():
    credits = (SAMPLE.parent / "vocabulary" / "CREDITS.md").read_text(encoding="utf-8")
    for wording in ("CC BY-SA 4.0", "SUBTLEX is freely available", "Wolf Garbe", "Permission is hereby granted"):
        assert wording in credits
