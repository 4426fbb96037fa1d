"""A model that learns from each refusal what its server does not support."""

from abc import abstractmethod
from typing import Any

import regex
from langgraph.errors import GraphBubbleUp

from reflection_graph.errors import ModelError
from reflection_graph.models.base import Model, Reply, Request, TryAgain
from reflection_graph.models.faults import classify, scrubbed, status_of
from reflection_graph.models.limits import OutputLimit, is_about_size
from reflection_graph.models.replies import lacks_end, to_message, to_reply

Body = dict[str, Any]
Gaps = frozenset[str]
# What a server may refuse, and the words by which it says so.
_WORDS = {
    "chat_api": "v1/responses|responses api|not a chat model|operation (?:does not work|is unsupp)",
    "temperature": "temperature",
    "limit_name": "max_tokens|max_completion_tokens",
    "stream_usage": "stream_options",
    "system": "alternate|system (?:role|message|prompt)|role.{0,20}system",
    "vllm_grammar": "structured_outputs",
    "grammar": "grammar",
    "schema": "response_format|json_schema|tools|grammar|structured",
}


class AdaptingModel(Model):
    key = ""  # to be kept out of messages
    gives_end = True  # each whole reply says how it ended

    def __init__(self, name: str, own_limit: int | None = None) -> None:
        self.name, self.limit = name, OutputLimit(own_limit)
        self.gaps: Gaps = frozenset()

    @abstractmethod
    def body(self, request: Request, gaps: Gaps) -> Body:
        """The parameters that go with the messages."""

    @abstractmethod
    async def send(self, request: Request, gaps: Gaps, body: Body) -> Any: ...

    @abstractmethod
    def optional(self, body: Body, gaps: Gaps) -> set[str]:
        """The parts of this call that the next could do without, as `_WORDS` names them."""

    def fault(self, error: Exception) -> ModelError | TryAgain:
        return classify(error, self.name, self.key)

    async def ask(self, request: Request) -> Reply:
        gaps, limit = self.gaps, self.limit.of(request)
        limited = request._replace(max_tokens=limit)
        body = self.body(limited, gaps)
        try:
            answer = await self.send(limited, gaps, body)
        except (ModelError, GraphBubbleUp):
            raise
        except Exception as error:
            fault = self.fault(error)
            sent = limit if limit in body.values() else None
            if isinstance(fault, ModelError) and (
                self._finds_gap(error, fault.cause, self.optional(body, gaps))
                or self._changes_limit(error, fault.cause, request, sent)
            ):
                raise TryAgain(str(fault), wait=0) from None
            raise fault from None
        message = to_message(answer)
        if lacks_end(message, self.gives_end):
            raise TryAgain("the reply broke off before its end")
        return to_reply(message, limited)

    def _finds_gap(self, error: Exception, cause: str, optional: set[str]) -> bool:
        said, status = str(error), status_of(error)
        named = [g for g in _WORDS if g in optional and regex.search(_WORDS[g], said, regex.I)]
        if cause == "not_found":
            suspects = ["chat_api"] if "chat_api" in named else [*optional & {"responses_api"}]
        elif cause != "rejected" or is_about_size(scrubbed(error)):
            suspects = []
        elif status in (400, 422):
            suspects = named + [gap for gap in ("schema", "grammar") if gap in optional]
        else:  # a client may refuse a parameter before it sends anything
            suspects = named if status is None else []
        self.gaps |= set(suspects[:1])
        return bool(suspects)

    def _changes_limit(
        self, error: Exception, cause: str, request: Request, sent: int | None
    ) -> bool:
        if not request.budgeted or not sent:
            return False
        said, status = scrubbed(error), status_of(error)
        if cause == "overflow" and status != 413:
            self.limit.make_way(request, said)
        elif is_about_size(said) or (status and cause in ("rejected", "overflow")):
            self.limit.lower(request, sent, said)
        return self.limit.of(request) != sent
