"""A model that learns from each refusal what its server does not support."""

from abc import abstractmethod
from enum import Enum, auto
from http import HTTPStatus
from typing import Any

import regex
from langgraph.errors import GraphBubbleUp

from reflection_graph.errors import ModelError
from reflection_graph.models.base import Model, Reply, Request, TryAgain
from reflection_graph.models.faults import classify_error, find_http_status, format_error
from reflection_graph.models.limits import OutputLimit, says_limit_is_too_large
from reflection_graph.models.replies import lacks_finish_reason, to_message, to_reply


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


Features = frozenset[Feature]
Body = dict[str, Any]  # These are the parameters that are sent with the messages.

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
    Feature.SCHEMA: "response_format|json_schema|tools|grammar|structured",
}
# These are blamed, in this order, when a server calls a request invalid and names no feature.
_USUAL_SUSPECTS = (Feature.SCHEMA, Feature.GRAMMAR)
_INVALID_REQUEST_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)


class AdaptingModel(Model):
    """Remembers a refused feature or output limit, and asks for a retry without it.

    Attributes:
        api_key: The key to keep out of error messages.
        reports_finish_reason: Whether every complete reply says how it ended. If so, a reply
            that does not say has broken off.
        output_limit: Chooses the output limit of each request.
        unsupported: The features that are left out of every call.
    """

    api_key = ""
    reports_finish_reason = True

    def __init__(self, name: str, user_limit: int | None = None) -> None:
        self.name = name
        self.output_limit = OutputLimit(user_limit)
        self.unsupported: Features = frozenset()

    @abstractmethod
    def build_body(self, request: Request, unsupported: Features) -> Body:
        """Return the parameters to send with the messages, without the unsupported features."""

    @abstractmethod
    async def send(self, request: Request, unsupported: Features, body: Body) -> Any:
        """Make the call, and return the client's answer as it is."""

    @abstractmethod
    def droppable_features(self, body: Body, unsupported: Features) -> set[Feature]:
        """Return the features that this call uses and a retry could do without."""

    def classify_error(self, error: Exception) -> ModelError | TryAgain:
        """Return the exception to raise in place of the client's."""
        return classify_error(error, self.name, self.api_key)

    async def ask(self, request: Request) -> Reply:
        # A concurrent call may add to the set, so this call keeps to the one that it began with.
        unsupported = self.unsupported
        limit = self.output_limit.choose(request)
        limited_request = request._replace(max_tokens=limit)
        body = self.build_body(limited_request, unsupported)
        try:
            answer = await self.send(limited_request, unsupported, body)
        except (ModelError, GraphBubbleUp):
            raise
        except Exception as error:
            fault = self.classify_error(error)
            if isinstance(fault, TryAgain):
                raise fault from None
            droppable = self.droppable_features(body, unsupported)
            refused = _find_refused_feature(error, fault.cause, droppable)
            if refused is not None:
                self.unsupported |= {refused}
                raise TryAgain(str(fault), wait=0) from None
            sent_limit = limit if limit in body.values() else None
            if self._adapt_output_limit(error, fault.cause, request, sent_limit):
                raise TryAgain(str(fault), wait=0) from None
            raise fault from None
        message = to_message(answer)
        if lacks_finish_reason(message, required=self.reports_finish_reason):
            raise TryAgain("the reply broke off before its end")
        return to_reply(message, limited_request)

    def _adapt_output_limit(
        self, error: Exception, cause: str, request: Request, sent_limit: int | None
    ) -> bool:
        """Learn from the error, and return whether a retry would send another output limit.

        Only a limit that comes from the budget is changed, never one that somebody asked for.
        """
        if not request.budgeted or not sent_limit:
            return False
        error_text = format_error(error)
        status = find_http_status(error)
        overflowed_window = cause == "overflow" and status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        refused_by_server = status is not None and cause in ("rejected", "overflow")
        if overflowed_window:
            self.output_limit.drop_after_overflow(request, error_text)
        elif refused_by_server or says_limit_is_too_large(error_text):
            self.output_limit.lower_after_refusal(request, sent_limit, error_text)
        return self.output_limit.choose(request) != sent_limit


def _find_refused_feature(error: Exception, cause: str, droppable: set[Feature]) -> Feature | None:
    """Return the feature to leave out of a retry, or None if none of `droppable` is to blame."""
    named = [
        feature
        for feature, pattern in _REFUSAL_PATTERNS.items()
        if feature in droppable and regex.search(pattern, str(error), regex.I)
    ]
    if cause == "not_found":
        # The server may have the model under the other API.
        if Feature.CHAT_API in named:
            return Feature.CHAT_API
        if Feature.RESPONSES_API in droppable:
            return Feature.RESPONSES_API
        return None
    if cause != "rejected" or says_limit_is_too_large(format_error(error)):
        return None

    status = find_http_status(error)
    if status in _INVALID_REQUEST_STATUSES:
        suspects = named + [feature for feature in _USUAL_SUSPECTS if feature in droppable]
    elif status is None:
        # A client may refuse a parameter before it sends anything.
        suspects = named
    else:
        suspects = []
    return suspects[0] if suspects else None
