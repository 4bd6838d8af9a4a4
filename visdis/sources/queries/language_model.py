"""Asks an OpenAI-compatible server to write the lexicon entry of a word. It is sent the word and nothing else."""

import hashlib
import json
import re
from typing import Any

import httpx2

from visdis.errors import VisdisError
from visdis.sources.queries.lexicon import Entry, LexiconSense, as_candidates, as_headword
from visdis.sources.web import settings
from visdis.sources.web.client import Api
from visdis.sources.web.fields import Json, dig, rows, text
from visdis.types import Candidate, tidy

ORIGIN = "language model"

# The shipped lexicon keeps within these too.
MAX_SENSES = 9
MAX_GLOSSES = 4
MAX_NAME_LENGTH = 60
MAX_GLOSS_LENGTH = 120
_MAX_TOKENS = 4000  # the longest entry takes about 1,500, and a reasoning model thinks first

_INSTRUCTIONS = f"""\
You write entries for a lexicon of visual senses. The user gives a word, in any language. List the different kinds of \
thing that an image search for that word would show, the likeliest first.
- Give as many senses as the word really has, from 1 to {MAX_SENSES}. Brands, titles and places count. Colour, pose, \
style and breed are not senses. If you do not know the word, give no senses.
- A name is a search query of one to four words, in the language of the word. It holds the word, and if there are \
several senses, it adds a word that tells them apart.
- A gloss is always in English. It describes a typical picture in 4 to 12 plain words. Give 1 to {MAX_GLOSSES} a sense.
- Name no real person, and give no sexual, gory or insulting sense.
Answer with JSON alone, as {{"senses": [{{"name": "...", "glosses": ["..."]}}]}}."""

_EXAMPLES = {
    "pitcher": {
        "water pitcher": ["a jug with a handle and a spout", "a glass jug of lemonade"],
        "baseball pitcher": ["a baseball player throwing from the mound"],
        "pitcher plant": ["a carnivorous plant with tube-shaped leaves"],
    },
    "sierra": {
        "sierra (herramienta)": ["a hand saw with a toothed steel blade"],
        "sierra (montañas)": ["a range of rocky mountain peaks"],
    },
}

# Markup, addresses, and the marks that reverse the direction of text.
_NOT_PLAIN_TEXT = re.compile(r"[<>\[\]{}|\\`\u202a-\u202e\u2066-\u2069]|://")


class _BadRequest(VisdisError):
    """The server did not accept the request as it was put."""


class LanguageModel(Api):
    """One model on one server. `url` is the server's base URL, such as http://localhost:11434/v1."""

    title = "The language model's server"
    url_variable = "--llm"
    key_variable = "VISDIS_LLM_KEY"
    unreachable_advice = "Check that it runs at the address given to --llm"
    attempts = 2
    timeout = 120.0  # a local server may have to load the model first

    def __init__(self, url: str, model: str = "") -> None:
        self._url = _chat_url(url)
        self._model = text(model)
        # A digest, because a URL can hold a password and this is stored.
        self.id = hashlib.sha256(f"{self._url} {self._model}".encode()).hexdigest()[:16]

    @property
    def url(self) -> httpx2.URL:
        return self._url

    def write_entry(self, keyword: str) -> list[Candidate]:
        """Return the senses that the model gives the keyword, which are none if it does not know the word."""
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        request: Json = {"messages": _messages(as_headword(keyword))}
        if self._model:
            request["model"] = self._model
        constraints = {"response_format": _response_format(), "temperature": 0, "max_tokens": _MAX_TOKENS}
        try:
            reply = self.post(request | constraints, headers)
        except _BadRequest:  # some hosted models refuse a schema, a temperature or max_tokens
            reply = self.post(request, headers)
        return as_candidates(_read_entry(reply), ORIGIN)

    def raise_for_error(self, status: int, body: Any) -> None:
        detail = self.quoted(dig(body, "error", "message") or dig(body, "error"))
        if status in (401, 403):
            raise VisdisError(f"{self.title} refused the request (HTTP {status}). Set {self.key_variable} to its key.")
        if status in (400, 404, 422):
            message = f"{self.title} answered HTTP {status}{detail}. Check --llm, and name a model with --llm-model."
            raise VisdisError(message) if status == 404 else _BadRequest(message)


def _chat_url(base: str) -> httpx2.URL:
    """Return the chat endpoint of a server that is given by its address, its base URL or that endpoint."""
    url = settings.http_url(base.strip())
    if url is None:
        raise VisdisError("--llm takes an http or https URL, such as http://localhost:11434/v1.")
    base_path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return url.copy_with(path=f"{base_path}/chat/completions")


def _messages(word: str) -> list[Json]:
    """Return the instructions, the examples as earlier turns, and the word."""
    messages = [{"role": "system", "content": _INSTRUCTIONS}]
    for example, entry in _EXAMPLES.items():
        senses = [{"name": name, "glosses": glosses} for name, glosses in entry.items()]
        messages.append({"role": "user", "content": example})
        messages.append({"role": "assistant", "content": json.dumps({"senses": senses}, ensure_ascii=False)})
    messages.append({"role": "user", "content": word})
    return messages


def _response_format() -> Json:
    """Return the schema of an answer. Its bounds stop a small model that repeats itself, while the JSON is whole."""
    gloss = {"type": "string", "maxLength": MAX_GLOSS_LENGTH}
    sense = _object_schema(
        name={"type": "string", "maxLength": MAX_NAME_LENGTH},
        glosses={"type": "array", "items": gloss, "minItems": 1, "maxItems": MAX_GLOSSES},
    )
    entry = _object_schema(senses={"type": "array", "items": sense, "maxItems": MAX_SENSES})
    return {"type": "json_schema", "json_schema": {"name": "entry", "strict": True, "schema": entry}}


def _object_schema(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _read_entry(reply: Any) -> Entry:
    """Return the well-formed senses of a chat completion, without repeats and within the bounds."""
    written = dig(_answer(reply), "senses")
    senses: dict[str, LexiconSense] = {}
    for row in rows(written):
        sense = _read_sense(row)
        if sense:
            senses.setdefault(sense.name.casefold(), sense)
    if not senses and written != []:
        raise VisdisError("Its answer is no list of names and glosses. Try a larger model.")
    return list(senses.values())[:MAX_SENSES]


def _answer(reply: Any) -> Any:
    """Return the JSON object that the model wrote, or None. Without a schema, it may think aloud or fence it."""
    choices = rows(dig(reply, "choices"))
    content = text(dig(choices[0], "message", "content")) if choices else ""
    after_thinking = content.rpartition("</think>")[2]
    _, brace, rest = after_thinking.partition("{")
    try:
        answer, _ = json.JSONDecoder().raw_decode(brace + rest)
    except (ValueError, RecursionError):
        return None
    return answer


def _read_sense(row: Json) -> LexiconSense | None:
    """Return the sense with its usable glosses, or None if it lacks a usable name or gloss."""
    name = _plain_text(row.get("name"), MAX_NAME_LENGTH)
    written = row.get("glosses")
    if not isinstance(written, list):
        written = [written]
    glosses = [_plain_text(gloss, MAX_GLOSS_LENGTH) for gloss in written]
    distinct_glosses = tuple(dict.fromkeys(filter(None, glosses)))
    if not name or not distinct_glosses:
        return None
    return LexiconSense(name, distinct_glosses[:MAX_GLOSSES])


def _plain_text(value: object, max_length: int) -> str:
    """Return the value as one line of words, or "" if it is too long or is anything else."""
    line = text(value)
    if len(line) > max_length or _NOT_PLAIN_TEXT.search(line) or not any(map(str.isalpha, line)):
        return ""
    return tidy(line)
