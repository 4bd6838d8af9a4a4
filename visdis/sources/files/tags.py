"""Reads the tags that photo and training tools keep beside a picture or inside it."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image, IptcImagePlugin

from visdis.errors import VisdisError
from visdis.images.decode import FORMATS
from visdis.sources.files.encoding import decode
from visdis.sources.files.folders import Folder
from visdis.sources.files.tables import TABLE_SUFFIXES

_MAX_TAG_FILE_BYTES = 1_000_000
_MAX_PROBED_PICTURES = 300  # in which keywords are sought before every picture of a large folder is opened
_MAX_PROBED_FILES = 20  # of one kind, to tell tags from boxes or settings
# Tables, classes, links and checksums are text too.
_OTHER_TEXT_SUFFIXES = frozenset((*TABLE_SUFFIXES, ".cls", ".url", ".md5", ".sha1", ".sha256", ".srt", ".log"))
_ENDING = re.compile(r"([._-](tags?|captions?|keywords))?\.[^.]+$", re.IGNORECASE)  # as in "a_tags.txt"
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")
_MARKUP_OR_BINARY = re.compile(r"\A\s*([<{]|\[\w+\]\s*\n|\w+ ?= ?)|[\x00-\x08]")
_XMP_KEYWORD = ".//{http://purl.org/dc/elements/1.1/}subject//{http://www.w3.org/1999/02/22-rdf-syntax-ns#}li"
_IPTC_KEYWORDS = (2, 25)


class Tags:
    """The tags of a folder's pictures, from text and XMP files beside them and from their own XMP and IPTC keywords."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def of(self, picture: Path) -> list[str]:
        """Return a picture's tags, with one text for each place that has some."""
        texts = [_read_tag_file(file) for file in self.files.get(picture, ())]
        if self._has_embedded_keywords:
            texts.append(_embedded_keywords(picture))
        return [text for text in dict.fromkeys(texts) if text]

    @cached_property
    def files(self) -> dict[Path, list[Path]]:
        """The tag files of each picture that has any. They have its name, and any suffix."""
        pictures = set(self._folder.pictures)
        others = [file for file in self._folder.files if file not in pictures]
        others = [file for file in others if file.suffix.lower() not in _OTHER_TEXT_SUFFIXES]
        if not others:
            return {}
        pictures_by_name = defaultdict(list)
        for picture in self._folder.pictures:
            for path in {picture, picture.with_suffix("")}:
                pictures_by_name[str(path)].append(picture)

        pairs_by_suffix = defaultdict(list)
        for file in others:
            name = str(file.with_suffix(""))
            if name not in pictures_by_name:
                name = _ENDING.sub("", str(file))
            for picture in pictures_by_name.get(name, ()):
                pairs_by_suffix[file.suffix.lower()].append((picture, file))

        files = defaultdict(list)
        for suffix, pairs in pairs_by_suffix.items():
            probed = (_read_tag_file(file) for _, file in pairs[:_MAX_PROBED_FILES])
            if suffix == ".xmp" or any(map(_WORD.search, probed)):
                for picture, file in pairs:
                    files[picture].append(file)
        return dict(files)

    @cached_property
    def _has_embedded_keywords(self) -> bool:
        pictures = self._folder.pictures
        step = max(len(pictures) // _MAX_PROBED_PICTURES, 1)
        return any(map(_embedded_keywords, pictures[::step]))


def _read_tag_file(file: Path) -> str:
    """Return the keywords of an XMP file, or the text of any other. Markup and binary files hold no tags."""
    try:
        if not file.is_file() or file.stat().st_size > _MAX_TAG_FILE_BYTES:
            return ""
        data = file.read_bytes()
        if file.suffix.lower() == ".xmp":
            return ", ".join(_xmp_keywords(data))
        text, _ = decode(data, file)
    except (OSError, VisdisError):
        return ""
    return "" if _MARKUP_OR_BINARY.search(text) else text.strip()


def _embedded_keywords(picture: Path) -> str:
    """Return the XMP and IPTC keywords in a picture's header, with commas between them."""
    keywords: list[str] = []
    if not picture.is_file():
        return ""
    # Decoders raise almost any type on damaged metadata. A damaged picture is reported when it is read.
    with suppress(Exception), Image.open(picture, formats=FORMATS) as image:
        keywords += _xmp_keywords(image.info.get("xmp", b""))
        if not keywords:  # tools write both, and IPTC's copies are cut to 64 bytes
            records = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_KEYWORDS, [])
            for record in [records] if isinstance(records, bytes) else records:
                keywords.append(decode(record, picture)[0])
    return ", ".join(keywords)


def _xmp_keywords(packet: bytes) -> list[str]:
    try:
        root = ElementTree.fromstring(packet.strip(b"\0 \r\n"))
    except (ElementTree.ParseError, LookupError, ValueError):
        return []
    return [item.text.strip() for item in root.iterfind(_XMP_KEYWORD) if item.text]
