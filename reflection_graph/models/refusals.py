"""Telling from an error which part of a call a server refused, and remembering that."""

import json
from enum import Enum, auto
from http import HTTPStatus
from typing import NamedTuple

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.models.base import Request
from reflection_graph.models.faults import find_http_status, format_error
from reflection_graph.models.limits import says_limit_is_too_large


class Feature(Enum):
    """A part of a call that a server may refuse, and that a retry can do without."""

    CHAT_API = auto()
    RESPONSES_API = auto()
    TEMPERATURE = auto()
    LIMIT_NAME = auto()  # The output limit has two names, and a server may know only one.
    STREAM_USAGE = auto()
    SYSTEM_ROLE = auto()
    VLLM_GRAMMAR = auto()
    GRAMMAR = auto()
    SCHEMA = auto()
    TEMPLATE_SWITCH = auto()  # This switches thinking off in the server's chat template.
    EFFORT = auto()
    CACHE_CONTROL = auto()


Features = frozenset[Feature]

# These patterns find the words by which a server refuses a feature, such as "Unsupported
# parameter: 'temperature'". If an error matches several, the first one is blamed.
_REFUSAL_PATTERNS = {
    Feature.CHAT_API: (
        "v1/responses|responses api|not a chat model|operation (?:does not work|is unsupp)"
    ),
    Feature.TEMPERATURE: "temperature",
    Feature.LIMIT_NAME: "max_tokens|max_completion_tokens",
    Feature.STREAM_USAGE: "stream_options",
    Feature.SYSTEM_ROLE: "alternate|system (?:role|message|prompt)|role.{0,20}system",
    Feature.VLLM_GRAMMAR: "structured_outputs",
    Feature.GRAMMAR: "grammar",
    Feature.SCHEMA: r"response_format|schema|tools|grammar|structured|output_config\.format",
    Feature.TEMPLATE_SWITCH: "chat_template|enable_thinking",
    Feature.EFFORT: r"reasoning|effort|\bthink",
    Feature.CACHE_CONTROL: "cache_control|caching|prompt_cache",
}
# These are blamed, in this order, when a server calls a request invalid and names no feature.
_USUAL_SUSPECTS = (
    Feature.SCHEMA,
    Feature.GRAMMAR,
    Feature.TEMPLATE_SWITCH,
    Feature.CACHE_CONTROL,
    Feature.EFFORT,
)
_INVALID_REQUEST_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
# This matches a complaint about one schema, such as "Invalid schema for response_format". Ollama
# and llama.cpp may send it with the status 500.
_BAD_SCHEMA = lazy_pattern(
    r"invalid (?:json )?schema|schema conversion failed|schema is too|required for format", regex.I
)


class Blame(NamedTuple):
    """The feature to leave out of a retry. `is_guess` means that the error did not name it."""

    feature: Feature
    is_guess: bool = False


def find_blame(error: Exception, cause: str, droppable: set[Feature]) -> Blame | None:
    """Return what to leave out of a retry, or None if none of `droppable` is to blame."""
    if Feature.SCHEMA in droppable and _BAD_SCHEMA.search(str(error)):
        return Blame(Feature.SCHEMA)
    named = [
        feature
        for feature, pattern in _REFUSAL_PATTERNS.items()
        if feature in droppable and regex.search(pattern, str(error), regex.I)
    ]
    if cause == "not_found":
        # The server may have the model under the other API.
        if Feature.CHAT_API in named:
            return Blame(Feature.CHAT_API)
        if Feature.RESPONSES_API in droppable:
            return Blame(Feature.RESPONSES_API)
        return None
    if cause != "rejected" or says_limit_is_too_large(format_error(error)):
        return None

    status = find_http_status(error)
    is_invalid = status in _INVALID_REQUEST_STATUSES
    # With no status, the client refused a parameter before it sent anything.
    if named and (is_invalid or status is None):
        return Blame(named[0])
    suspects = [feature for feature in _USUAL_SUSPECTS if feature in droppable]
    if suspects and is_invalid:
        return Blame(suspects[0], is_guess=True)
    return None


class _Refusal(NamedTuple):
    feature: Feature
    value: str | None = None  # None stands for every value.


class Refusals:
    """What one server has refused: whole features, single schemas and single efforts."""

    def __init__(self) -> None:
        self._known: set[_Refusal] = set()
        self._guessed: list[_Refusal] = []
        self._takes_schemas = False

    def add(self, feature: Feature) -> None:
        """Leave the feature out of every call."""
        self._known.add(_Refusal(feature))

    def find_unsupported(self, request: Request) -> Features:
        """Return the features to leave out of this request."""
        refusals = self._known.union(self._guessed)
        return frozenset(
            feature
            for feature, value in refusals
            if value is None or value == _value_of(feature, request)
        )

    def learn(self, blame: Blame, request: Request, error: Exception) -> None:
        """Remember a refusal, for this request's value alone where another may be accepted."""
        value = _value_of(blame.feature, request)
        if blame.feature is Feature.SCHEMA and self._refuses_all_schemas(request, error):
            value = None
        refusal = _Refusal(blame.feature, value)
        if blame.is_guess:
            self._guessed.append(refusal)
        else:
            self._known.add(refusal)

    def note_success(self, sent: set[Feature]) -> None:
        """Learn from a call that worked with the features in `sent`."""
        self._takes_schemas |= Feature.SCHEMA in sent
        if self._guessed and self._guessed[-1].feature not in sent:
            # Only the last guess is known to have helped, so the others are tried again.
            self._known.add(self._guessed[-1])
            self.forget_guesses()

    def forget_guesses(self) -> None:
        """Drop the guesses that did not help, so that one bad prompt costs later calls nothing."""
        self._guessed = []

    def _refuses_all_schemas(self, request: Request, error: Exception) -> bool:
        # A draft's schema is the user's, and may be anything. Our own are plain, so a server that
        # refuses one of those, and has accepted none, is taken to know no schemas.
        if request.is_draft or self._takes_schemas:
            return False
        return not _BAD_SCHEMA.search(str(error))


def _value_of(feature: Feature, request: Request) -> str | None:
    """Return the request's value for a feature of which a server may refuse only some values."""
    if feature is Feature.SCHEMA:
        return json.dumps(request.schema, default=str)
    if feature is Feature.EFFORT:
        return request.reasoning_effort
    return None
