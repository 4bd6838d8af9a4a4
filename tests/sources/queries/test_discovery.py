import gzip
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.servers import Reply
from visdis.corpus.discover import merge
from visdis.errors import VisdisError
from visdis.sources.queries.general import general_sources
from visdis.sources.queries.ngram_files import NgramFiles
from visdis.sources.queries.ngram_viewer import NgramViewer
from visdis.sources.queries.people import describes_a_person
from visdis.sources.queries.titles import ResultTitles
from visdis.sources.queries.wikipedia import Wikipedia
from visdis.types import Candidate, Hit

BIGRAMS = {
    "sea_NOUN bass_NOUN": (50, 60),
    "sea_NOUN bass": (51, 60),
    "sea bass": (900, 900),
    "Sea_NOUN Bass_NOUN": (5, 5),
    "bass_NOUN guitar_NOUN": (100, 200),
    "bass_NOUN _NOUN_": (999, 999),
    "the_DET bass_NOUN": (999, 999),
    "bass_VERB line_NOUN": (999, 999),
    '"_. bassoon_NOUN': (999, 999),
}


def queries(source, keyword="bass", results=()):
    return [candidate.query for candidate in source.candidates(keyword, results)]


def v2(ngrams):
    return "".join(f"{n}\t{1999 + i}\t{count}\t7\n" for n, counts in ngrams.items() for i, count in enumerate(counts))


def v3(ngrams):
    return "".join(n + "".join(f"\t{1999 + i},{c},7" for i, c in enumerate(cs)) + "\n" for n, cs in ngrams.items())


def saved(path, content):
    path.write_bytes(gzip.compress(content.encode()) if path.suffix.lower() == ".gz" else content.encode())
    return path


def counted(files, keyword="bass"):
    return [(candidate.query, candidate.count) for candidate in NgramFiles(files).candidates(keyword, ())]


def test_the_viewer_unites_its_patterns(web):
    web.books |= {
        "sea_NOUN bass_NOUN": 5.0,
        "bass_NOUN=>sea_NOUN": 5.5,
        "bass_NOUN guitar_NOUN": 4.0,
        "Bass_NOUN Guitar_NOUN": 2.0,
        "bass_NOUN=>lake_NOUN": 1.0,
        "electric_ADJ bass_NOUN": 7.0,
        "other_ADJ bass_NOUN": 99.0,
        "1_NOUN bass_NOUN": 99.0,
    }
    assert queries(NgramViewer()) == ["bass guitar", "sea bass", "lake bass", "electric bass"]
    assert len(web.log) == 2


def test_the_viewer_takes_several_words_capitals_and_accents(web):
    web.books["crème_NOUN brûlée_NOUN torch_NOUN"] = 1.0
    assert queries(NgramViewer(), "Crème Brûlée") == ["crème brûlée torch"]


def test_the_viewer_is_sent_no_operators(web):
    queries(NgramViewer(), "a,b * (c - d)")
    assert web.log[0].params["content"].startswith("*_NOUN a b c d,")


def test_the_viewer_does_without_dependencies(web):
    web.books["sea_NOUN bass_NOUN"] = 0.0
    web.fail("ngrams", None, Reply(b"", 500))
    assert queries(NgramViewer()) == ["sea bass"]


def test_the_viewer_is_not_asked_again_after_a_429(web):
    web.fail("ngrams", Reply(b"<html>", 429))
    with pytest.raises(VisdisError, match="limiting requests"):
        queries(NgramViewer())
    assert len(web.log) == 1


def test_wikipedia_gives_kinds_of_thing_in_the_order_of_the_page(web):
    others = ["Bass, Victoria", "Bass (surname)", "Bass (1997 album)", "List of bass players", "Tuba", "Bassoon"]
    filler = [f"Aa {n}" for n in range(600)]
    web.meanings["Bass (disambiguation)"] = ["Sea bass", "Bass (fish)", *others, *filler, "Bass guitar"]
    assert queries(Wikipedia()) == ["sea bass", "bass fish", "bass guitar"]
    assert queries(Wikipedia(), "tuba") == []


def test_wikipedias_short_descriptions_are_glosses_and_people_are_left_out(web):
    web.meanings["Bass"] = ["Sam Bass", "Bass (fish)", "Bass (rapper)", "Sea bass", "Bass guitar"]
    web.descriptions = {"Sam Bass": "American painter", "Bass guitar": "Electric string instrument"}
    web.descriptions["Sea bass"] = "Too long for a gloss " * 20
    assert Wikipedia().candidates("bass", ()) == [
        Candidate("bass fish", 1, ("Wikipedia",)),
        Candidate("sea bass", 1 / 2, ("Wikipedia",)),
        Candidate("bass guitar", 1 / 3, ("Wikipedia",), ("Electric string instrument",)),
    ]


@pytest.mark.parametrize(("meanings", "found", "calls"), [(0, 0, 1), (3, 3, 2), (700, 50, 2)])
def test_wikipedia_takes_two_calls_at_most(web, meanings, found, calls):
    web.meanings["Bass"] = [f"Bass x{number}" for number in range(meanings)]
    assert len(queries(Wikipedia())) == found
    assert len(web.requests("wikipedia")) == calls


@pytest.mark.parametrize(
    "description",
    [
        "British singer (born 1963)",
        "American outlaw (1851–1878)",
        "American singer-songwriter",
        "Canadian actor and environmentalist",
        "English association football player",
        "King of Norway from 1015 to 1028",
        "Chilean poet, diplomat and politician",
    ],
)
def test_a_description_of_a_person(description):
    assert describes_a_person(description)


@pytest.mark.parametrize(
    "description",
    [
        "",
        "Species of large cat",
        "Portable media player",
        "Studio album by an American singer",
        "Fictional king in a series of novels",
        "Musician who plays a bass instrument",
        "Tool used by a painter",
        "American rock band",
    ],
)
def test_a_description_of_something_else(description):
    assert not describes_a_person(description)


def test_result_titles_are_mined():
    results = [Hit("", "", title) for title in ("Bass guitar\nstage", "A bass guitar", "Sea bass")]
    assert queries(ResultTitles(), results=results) == ["bass guitar", "sea bass"]


def test_without_a_network_only_the_web_sources_fail(web, options):
    web.close()
    books, titles, wikipedia = general_sources(options)
    assert queries(titles) == []
    for source in (books, wikipedia):
        with pytest.raises(VisdisError, match="cannot be reached"):
            queries(source)


@pytest.mark.parametrize("layout", [v2, v3])
@pytest.mark.parametrize("name", ["a.gz", "A.GZ", "it's [1]*", "a.tsv"])
def test_exports_count_each_phrase_once(tmp_path, layout, name):
    assert counted([saved(tmp_path / name, layout(BIGRAMS))]) == [("bass guitar", 300), ("sea bass", 120)]


@pytest.mark.parametrize(
    "resave", [lambda s: s.replace("\n", "\r\n"), lambda s: f"\ufeff{s}", lambda s: f"Title\n\n{s}\n"]
)
def test_exports_may_be_saved_again(tmp_path, resave):
    clean = counted([saved(tmp_path / "a", v2(BIGRAMS))])
    assert counted([saved(tmp_path / "b", resave(v2(BIGRAMS)))]) == clean


def test_dependencies_give_the_modifiers_of_the_keyword_as_head(tmp_path):
    arcs = {"café_NOUN=>street_NOUN": (3, 4), "table_NOUN=>café_NOUN": (9,), "café_NOUN=>the_DET": (9,)}
    assert counted([saved(tmp_path / "0gram.gz", v2(arcs))], "Café") == [("street café", 7)]


def test_the_exports_name_follows_the_files(tmp_path, options):
    def name(*files):
        return general_sources(replace(options, ngram_files=files))[1].name

    a, b = saved(tmp_path / "a", "1"), saved(tmp_path / "b", "1")
    assert name(a, b) == name(b, a)
    assert len({name(a), name(b), name(a, b), name(saved(a, "22"))}) == 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.gz", b"<html>", "damaged"),
        ("a.gz", gzip.compress(v2({f"a{n} b": (n,) for n in range(9999)}).encode())[:-999], "damaged"),
        ("a", gzip.compress(b"x"), "damaged"),
        ("a", b"a b\t1999\t5\t2\nsea_NOUN bass\t1999\tn/a\t2\n", 'counts of "sea_noun bass"'),
        ("a", b"", "not a Google Books export"),
        ("a", b"bass_NOUN\t1999\t5\t2\n", "not a Google Books export"),
        ("a", b"sea_NOUN bass_NOUN,1999,5,2\n", "not a Google Books export"),
    ],
    ids=["html", "cut short", "misnamed", "bad count", "empty", "1-grams", "commas"],
)
def test_a_wrong_file_is_a_plain_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VisdisError, match=message):
        counted([tmp_path / name])


def test_exports_refuse_what_they_cannot_serve(tmp_path):
    file = saved(tmp_path / "a", v2(BIGRAMS))
    with pytest.raises(VisdisError, match="There is no file"):
        counted([tmp_path / "missing"])
    with pytest.raises(VisdisError, match="one-word keywords"):
        counted([file], "sea bass")
    with pytest.raises(VisdisError, match="outside the folders"):
        queries(NgramFiles([file], roots=[tmp_path / "allowed"]))


@settings(derandomize=True, deadline=None, max_examples=10)
@given(
    st.text("aé+.(\\'-", min_size=1, max_size=4),
    st.dictionaries(st.text("xyñ", min_size=2), st.lists(st.integers(1, 10**12), min_size=1), min_size=1),
    st.sampled_from([v2, v3]),
)
def test_exports_sum_the_years_for_any_keyword(tmp_path_factory, keyword, modifiers, layout):
    content = layout({f"{word}_NOUN {keyword}_NOUN": counts for word, counts in modifiers.items()})
    found = counted([saved(tmp_path_factory.mktemp("ngrams") / "a", content)], keyword)
    assert dict(found) == {f"{word} {keyword}": sum(counts) for word, counts in modifiers.items()}


def listed(origin, *names, scale=1):
    return [Candidate(name, scale / rank, (origin,)) for rank, name in enumerate(names, 1)]


def test_merging_goes_by_rank_and_folds_variants():
    books = listed("books", "bass line", "Bass", "sea bass", scale=1e-9)
    titles = listed("titles", "bass guitar", "Sea-Bass", "bass drum", scale=500)
    assert [(candidate.query, candidate.origins) for candidate in merge("bass", [books, titles])] == [
        ("sea bass", ("books", "titles")),
        ("bass line", ("books",)),
        ("bass guitar", ("titles",)),
        ("bass drum", ("titles",)),
    ]


def test_merging_keeps_the_glosses_of_every_variant():
    lexicon = [Candidate("sea bass", 1, ("lexicon",), ("a silver fish", "a grilled fillet"))]
    wikipedia = [Candidate("Sea-Bass", 1, ("Wikipedia",), ("a species of fish", "a silver fish"))]
    (merged,) = merge("bass", [listed("titles", "sea basses"), lexicon, wikipedia])
    assert merged.glosses == ("a silver fish", "a grilled fillet", "a species of fish")


def test_merging_keeps_the_keyword_where_it_names_a_sense():
    only_sense = Candidate("tulip", 1, ("lexicon",), ("a cup-shaped flower",))
    merged = merge("Tulips", [[only_sense], listed("titles", "tulips", "tulip field")])
    assert [(candidate.query, candidate.origins) for candidate in merged] == [
        ("tulip", ("lexicon",)),
        ("tulip field", ("titles",)),
    ]


def test_a_single_list_stays_as_it_is():
    folders = [Candidate("Sea Bass", 1, ("folders",)), Candidate("bass_guitar", 9, ("folders",))]
    assert merge("bass", [[], folders]) == folders
