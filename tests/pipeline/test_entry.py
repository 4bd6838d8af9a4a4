"""Where a keyword's entry comes from: the user's files, the shipped lexicon, and a language model."""

import json
import os
from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest

import visdis
from tests.servers import Reply, Web
from tests.sources.web.services import completion
from visdis.cli import main
from visdis.corpus.entry import read_entry
from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.queries.language_model import LanguageModel
from visdis.store import Store
from visdis.store.searches import Failure
from visdis.types import Candidate

WORD = "schlüssel"
ENTRY = {"Türschlüssel": ["a metal door key"], "Notenschlüssel": ["a treble clef on a stave", "a bass clef"]}
WRITTEN = [
    Candidate("Türschlüssel", 1, ("language model",), ("a metal door key",)),
    Candidate("Notenschlüssel", 1 / 2, ("language model",), ("a treble clef on a stave", "a bass clef")),
]
SENSES = json.dumps({"senses": [{"name": name, "glosses": glosses} for name, glosses in ENTRY.items()]})


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("VISDIS_LLM_KEY", raising=False)
    with Web() as web:
        web.entries[WORD] = ENTRY
        yield web


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


@pytest.fixture
def entry(server, store):
    def read(keyword=WORD, **changes):
        options = SourceOptions(store.uploads, llm_url=f"{server.url}/v1", llm_model="small")
        return read_entry(keyword, replace(options, **changes), store)

    return read


def test_the_model_is_asked_only_for_a_word_that_has_no_entry(entry, server, tmp_path):
    (tmp_path / "own.txt").write_text(f"{WORD}: {WORD} | a spanner", encoding="utf-8")
    assert entry(lexicon_files=(tmp_path / "own.txt",)) == [Candidate(WORD, 1, ("lexicon",), ("a spanner",))]
    assert {candidate.origins for candidate in entry("crane")} == {("lexicon",)}
    assert entry(llm_url="") == []
    assert not server.log
    assert entry() == WRITTEN


@pytest.mark.reopens_store
def test_it_is_asked_once_for_each_word_server_and_model(entry, server, store):
    for _ in range(2):
        assert (entry(), entry(llm_model="large"), entry("qwzx")) == (WRITTEN, WRITTEN, [])
        store.upkeep.clean()
    asked = [(request.body["model"], request.body["messages"][-1]["content"]) for request in server.log]
    assert asked == [("small", WORD), ("large", WORD), ("small", "qwzx")]
    with Web() as other:
        assert entry(llm_url=other.url) == []
    store.upkeep.forget(WORD)
    assert entry() == WRITTEN and len(server.log) == 4


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_the_url_may_be_the_address_the_base_or_the_endpoint(entry, server, ending):
    assert entry(llm_url=server.url + ending) == WRITTEN


def test_offline_gives_only_what_is_stored(entry, server, monkeypatch):
    entry()
    monkeypatch.setenv("VISDIS_OFFLINE", "1")
    assert entry() == WRITTEN
    assert "--offline" in entry("maus").message
    assert len(server.log) == 1


def test_a_fault_stands_until_the_next_run(entry, server, store):
    server.fail("v1", Reply(b"", 503), Reply(b"", 503))
    failure = entry()
    assert failure.passing and "HTTP 503" in failure.message
    assert entry() == failure and len(server.log) == 2
    store.searches.forget_faults("commons", WORD)
    assert entry() == WRITTEN


def test_the_key_goes_to_the_server_and_nowhere_else(entry, server, store, monkeypatch):
    monkeypatch.setenv("VISDIS_LLM_KEY", "the-secret-key")
    monkeypatch.setenv("VISDIS_CONTACT", "me@example.org")
    assert "does not lend its key" in entry("maus", use_keys=False).message
    server.fail("v1", Reply({"error": {"message": "No model small for the-secret-key"}}, 404))
    assert "No model small for hidden" in entry().message
    (request,) = server.log
    assert request.headers["Authorization"] == "Bearer the-secret-key"
    assert "example.org" not in str(request.headers)
    assert not any(b"the-secret-key" in file.read_bytes() for file in store.folder.glob("visdis.*"))


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(entry, monkeypatch):
    with Web() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert entry() == WRITTEN and not proxy.log


def test_a_server_that_refuses_the_schema_is_asked_without_it(entry, server):
    server.fail("v1", Reply({"error": "response_format is unavailable"}, 400))
    assert entry() == WRITTEN
    assert ["response_format" in request.body for request in server.log] == [True, False]


@pytest.mark.parametrize("form", ["```json\n%s\n```", "<think>Is it {a key}?</think>%s", "Here it is: %s Enjoy {it}!"])
def test_the_json_is_found_among_other_words(entry, server, form):
    server.fail("v1", completion(form % SENSES))
    assert entry() == WRITTEN


def test_an_answer_is_bounded_and_only_its_plain_text_is_kept(entry, server):
    bad = ["![](http://example.org/a.png)", "<b>key</b>", "x" * 500, "\u202eyek", "...", "", 7, None, ["key"]]
    senses = [{"name": text, "glosses": ["a key"]} for text in bad]
    senses += [{"name": "no gloss", "glosses": bad}, {"name": "no glosses"}, "no sense"]
    senses += [
        {"name": " door\n\0key\ud800", "glosses": [*bad, "a", "a", *"bcdef"]},
        {"name": "Door Key", "glosses": "z"},
    ]
    senses += [{"name": f"key {number}", "glosses": "a key"} for number in range(50)]
    server.fail("v1", completion({"senses": senses}))
    first, *others = entry()
    assert (first.query, first.glosses) == ("door key", ("a", "b", "c", "d"))
    assert [(other.query, other.glosses) for other in others] == [(f"key {number}", ("a key",)) for number in range(8)]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (completion("I cannot help with that."), "no list of names"),
        (completion(SENSES[:-9]), "no list of names"),
        (completion({"senses": ["key"]}), "no list of names"),
        (completion('{"senses":' * 50_000), "no list of names"),
        (Reply({"choices": []}), "no list of names"),
        (completion("x" * 2_000_000), "more than 1,000,000 bytes"),
        (Reply(b"<html>"), "unexpected reply"),
        (Reply(b"", 401), "VISDIS_LLM_KEY"),
        (Reply(b"", 404), "--llm-model"),
    ],
)
def test_an_unusable_reply_is_a_failure(entry, server, reply, message):
    server.fail("v1", reply)
    failure = entry()
    assert isinstance(failure, Failure) and message in failure.message


def test_a_reply_that_never_ends_is_given_up(entry, server, monkeypatch):
    monkeypatch.setattr(LanguageModel, "timeout", 0.3)
    server.fail("v1", Reply(b" " * 100_000, drip=0.01))
    assert "did not answer" in entry().message


def test_a_server_that_is_down_is_a_passing_failure(entry, server):
    server.close()
    failure = entry()
    assert failure.passing and "given to --llm" in failure.message


@pytest.mark.parametrize("command", [["run", "glass"], ["app"]])
def test_a_faulty_setting_stops_a_command_at_once(command, tmp_path, capsys):
    (tmp_path / "own.txt").write_text("zorb: zorb | a ball\nzorb ball")
    faults = {"--lexicon": (tmp_path / "own.txt", "Line 2"), "--llm": ("ollama", "URL"), "--llm-model": ("a", "needs")}
    for flag, (value, message) in faults.items():
        assert main([*command, flag, str(value)]) == 1
        assert message in capsys.readouterr().err


def test_the_app_command_hands_the_settings_to_the_pages(server, tmp_path, monkeypatch):
    def page():
        import streamlit as st

        from visdis.corpus.entry import read_entry
        from visdis.ui.shared import backend

        pipeline = backend.pipeline()
        for keyword in ("crane", "schlüssel"):
            st.text(read_entry(keyword, pipeline.options, pipeline.store)[0].query)

    for variable in ("VISDIS_LEXICONS", "VISDIS_LLM_URL", "VISDIS_LLM_MODEL"):
        monkeypatch.setenv(variable, "")  # so that what the command sets ends with the test
    monkeypatch.setattr("streamlit.web.cli.main", lambda *arguments, **options: None)
    (tmp_path / "own.txt").write_text("crane: crane fly | an insect with long legs")
    main(["app", "--lexicon", str(tmp_path / "own.txt"), "--llm", server.url, "--llm-model", "small"])
    shown = AppTest.from_function(page, default_timeout=60).run()
    assert [text.value for text in shown.text] == ["crane fly", "Türschlüssel"]
    assert server.log[0].body["model"] == "small"


def test_python_takes_one_lexicon_or_several(tmp_path):
    own = tmp_path / "own.txt"
    own.write_text("zorb")
    for lexicon in (own, str(own), [own]):
        with pytest.raises(VisdisError, match=r"Line 1 of .*own\.txt"):
            visdis.run("glass", lexicon=lexicon)


@pytest.mark.skipif("VISDIS_TEST_LLM_URL" not in os.environ, reason="set VISDIS_TEST_LLM_URL to a server of your own")
@pytest.mark.parametrize("word", ["axolotl", WORD])
def test_a_real_server_writes_an_entry(word, store, monkeypatch):
    url, model = os.environ["VISDIS_TEST_LLM_URL"], os.environ.get("VISDIS_TEST_LLM_MODEL", "")
    options = SourceOptions(store.uploads, llm_url=url, llm_model=model)
    written = read_entry(word, options, store)
    assert isinstance(written, list) and 1 <= len(written) <= 9
    assert all(candidate.glosses and candidate.origins == ("language model",) for candidate in written)
    monkeypatch.setenv("VISDIS_OFFLINE", "1")
    assert read_entry(word, options, store) == written
