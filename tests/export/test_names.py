import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visdis.export.names import folder_names, safe_name


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("bass guitar", "bass guitar"),
        ("../../AC/DC: live?", "AC DC live"),
        ("..", "sense"),
        ("__hidden", "hidden"),
        ("NUL", "NUL_"),
        ("com¹", "com1_"),
        ("aux.txt", "aux txt"),
        ("café 鱸 हिन्दी", "café 鱸 हिन्दी"),
        ("train station", "Train station"),
        ("blood-test2", "blood-Test2"),
        ("trainer contest", "trainer contest"),
    ],
)
def test_safe_names(text, name):
    assert safe_name(text) == name


texts = st.text(max_size=200) | st.text("aA/. 2é\u0301", max_size=4)


@settings(derandomize=True, deadline=None)
@given(st.sets(st.tuples(st.sampled_from(["bass", "a/b"]), texts), max_size=12))
def test_any_senses_get_distinct_portable_names(senses):
    names = folder_names(senses)
    assert len({unicodedata.normalize("NFD", names[sense]).casefold() for sense in senses}) == len(senses)
    for name in names.values():
        assert name == name.strip(" .") and 0 < len(name.encode()) < 80
        assert not re.search(r'[<>:"/\\|?*\x00-\x1f]', name)
