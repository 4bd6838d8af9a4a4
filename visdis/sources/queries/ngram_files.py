"""The keyword's noun modifiers in Google Books export files: v2 dependencies, and v2 and v3 2-grams."""

import glob
import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import duckdb

from visdis.errors import VisdisError
from visdis.types import Candidate, Hit

_ORIGIN = "Google Books files"
_MAX_CANDIDATES = 200
_SETTINGS: dict = {"memory_limit": "512MB", "threads": 4, "temp_directory": "", "autoinstall_known_extensions": False}

# This reads whole lines, because the number of fields varies: v3 has one for each year.
_LINES_SQL = """read_csv($path, columns = {line: 'VARCHAR'}, delim = chr(1), quote = '', escape = '', header = false,
    auto_detect = false, strict_mode = false, compression = $compression, buffer_size = 4194304)"""
_EXPORT_LINE = re.compile(r"[^\t]+( |=>)[^\t]+\t\d+(\t\d+\t\d+|,\d+,\d+)")

# v2 has "ngram TAB year TAB matches TAB volumes"; v3 has "ngram", then "TAB year,matches,volumes" for each year.
_COUNTS_SQL = rf"""
    SELECT lower(nfc_normalize(trim(replace(split_part(line, chr(9), 1), chr(160), ' ')))) AS ngram,
           bool_and(regexp_full_match(line, '[^\t]+(\t\d+[\t,]\d{{1,18}}[\t,]\d+)+\s*')) AS readable,
           sum(list_sum(regexp_extract_all(line, '\t\d+[\t,](\d{{1,18}})[\t,]\d+', 1)::BIGINT[]))
    FROM {_LINES_SQL}
    WHERE contains(line, '_NOUN') AND regexp_matches(nfc_normalize(line), $pattern)
    GROUP BY ngram
"""


class NgramFiles:
    """Proposes queries from export files on disk. Its name depends on the files, as answers are stored under it."""

    def __init__(self, files: Sequence[Path], roots: Sequence[Path] | None = None) -> None:
        self._files = sorted({file.resolve() for file in files})
        self._roots = roots
        listing = []
        for file in self._files:
            size = file.stat().st_size if file.is_file() else None
            listing.append((file.name, size))
        digest = hashlib.sha256(ascii(listing).encode()).hexdigest()
        self.name = f"{_ORIGIN} {digest[:8]}"

    def candidates(self, keyword: str, results: Sequence[Hit]) -> list[Candidate]:
        word = unicodedata.normalize("NFC", keyword).strip().lower()
        if len(word.split()) != 1:
            raise VisdisError("Google Books export files hold pairs of words, so they serve only one-word keywords.")
        ngrams: Counter[str] = Counter()
        for file in self._files:
            ngrams.update(self._count(file, word))
        # A phrase recurs with the keyword tagged and untagged, and as a dependency: only its largest count is used.
        counts: Counter[str] = Counter()
        for ngram, count in sorted(ngrams.items()):
            words = [token.removesuffix("_noun") for token in re.split(r"\s|=>", ngram)]
            if words[0] == words[1]:
                continue
            if "=>" in ngram:  # a dependency is written head first
                words.reverse()
            query = " ".join(words)
            counts[query] = max(counts[query], count)
        return [Candidate(query, count, (_ORIGIN,)) for query, count in counts.most_common(_MAX_CANDIDATES)]

    def _count(self, file: Path, word: str) -> dict[str, int]:
        """Return how often each n-gram of the word and a noun occurs in one file, over all years."""
        if self._roots is not None and not any(file.is_relative_to(root.resolve()) for root in self._roots):
            raise VisdisError(f"{file.name} is outside the folders that this app may read. Move it into one of them.")
        if not file.is_file():
            raise VisdisError(f"There is no file {file}. Check the path given to --ngrams.")
        keyword = rf"(?i:{re.escape(word)})(_NOUN)?"
        noun = r"\pL{2,}_NOUN"
        pattern = rf"^ *({noun}\pZ{keyword}|{keyword}(\pZ|=>){noun}) *\t"
        compression = "gzip" if file.suffix.lower() == ".gz" else "none"
        source = {"path": glob.escape(str(file)), "compression": compression}
        try:
            with duckdb.connect(config=_SETTINGS) as db:
                first_lines = db.execute(f"SELECT line FROM {_LINES_SQL} LIMIT 100", source).fetchall()
                if not any(_EXPORT_LINE.match(line or "") for (line,) in first_lines):
                    raise VisdisError(
                        f"{file.name} is not a Google Books export of 2-grams or dependencies. "
                        "Use a 2gram or 0gram file as it was downloaded, with tabs between its fields."
                    )
                counts = db.execute(_COUNTS_SQL, source | {"pattern": pattern}).fetchall()
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise VisdisError(f"{file.name} is damaged, or is not UTF-8 text or gzip. Download it again.") from error
        unreadable = [ngram for ngram, readable, _ in counts if not readable]
        if unreadable:
            raise VisdisError(f'The counts of "{min(unreadable)}" in {file.name} are damaged. Download the file again.')
        return {ngram: count for ngram, _, count in counts}
