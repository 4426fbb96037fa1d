"""A model that learns from each refusal what its server does not support."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from langgraph.errors import GraphBubbleUp

from reflection_graph.errors import ModelError
from reflection_graph.models.base import EFFORT_NOT_SENT, Model, Reply, Request, TryAgain
from reflection_graph.models.faults import classify_error, find_http_status, format_error
from reflection_graph.models.limits import OutputLimit, says_limit_is_too_large
from reflection_graph.models.refusals import Feature, Features, Refusals, find_blame
from reflection_graph.models.replies import lacks_finish_reason, to_message, to_reply
from reflection_graph.models.schemas import Schema, can_constrain

Body = dict[str, Any]  # These are the parameters that are sent with the messages.
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class AdaptingModel(Model):
    """Remembers a refused feature or output limit, and asks for a retry without it.

    Attributes:
        api_key: The key to keep out of error messages.
        reports_finish_reason: Whether every complete reply says how it ended. If so, a reply
            that does not say has broken off.
        takes_effort: Whether we know how to send it a reasoning effort.
        output_limit: Chooses the output limit of each request.
        refusals: What is left out of later calls.
    """

    api_key = ""
    reports_finish_reason = True
    takes_effort = False

    def __init__(self, name: str, user_limit: int | None = None) -> None:
        self.name = name
        self.output_limit = OutputLimit(user_limit)
        self.refusals = Refusals()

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

    def takes_schema(self, schema: Schema) -> bool:
        """Return whether the provider's structured output can take this schema as it is."""
        return True

    async def read_profile(self) -> Mapping[str, Any]:
        """Return what LangChain knows of the model's abilities."""
        return {}

    def effort_levels(self, profile: Mapping[str, Any]) -> Sequence[str]:
        """Return the efforts that the model takes, or none if those are unknown."""
        return profile.get("reasoning_effort_levels") or ()

    def has_own_effort(self) -> bool:
        """Return whether the user has set on their own chat model how much it reasons."""
        return False

    def must_skip_thinking(self, request: Request, unsupported: Features) -> bool:
        """Return whether thinking is to be switched off for the request, whoever asked for it."""
        return False

    async def ask(self, request: Request) -> Reply:
        profile = await self.read_profile()
        effort = self._choose_effort(request)
        prepared = request._replace(
            max_tokens=self.output_limit.choose(request),
            schema=self._choose_schema(request),
            reasoning_effort=effort and _nearest_effort(effort, self.effort_levels(profile)),
        )
        # A concurrent call may learn of more, so this call keeps to the set that it began with.
        unsupported = self.refusals.find_unsupported(prepared)
        if profile.get("temperature") is False:
            unsupported |= {Feature.TEMPERATURE}
        if Feature.EFFORT in unsupported:
            prepared = prepared._replace(reasoning_effort=None)
        body = self.build_body(prepared, unsupported)
        try:
            answer = await self.send(prepared, unsupported, body)
        except (ModelError, GraphBubbleUp):
            raise
        except Exception as error:
            raise self._learn_from(error, request, prepared, body, unsupported) from None
        self.refusals.note_success(self.droppable_features(body, unsupported))

        message = to_message(answer)
        if lacks_finish_reason(message, required=self.reports_finish_reason):
            raise TryAgain("the reply broke off before its end")
        reply = to_reply(message, prepared)
        was_asked_to_think = prepared.reasoning_effort not in (None, "none")
        if was_asked_to_think and reply.cut_off and not reply.text.strip():
            self.warn_once(
                "spent its whole output limit on reasoning. Lower reasoning_effort, or raise "
                "max_output_tokens or the budget."
            )
        return reply

    def _choose_schema(self, request: Request) -> Schema | None:
        schema = request.schema
        # A server holds a reply to a grammar or to a schema, but not to both.
        if not schema or request.grammar:
            return None
        return schema if can_constrain(schema) and self.takes_schema(schema) else None

    def _choose_effort(self, request: Request) -> str | None:
        """Return the reasoning effort to send, and warn if that is not the one asked for."""
        effort = request.reasoning_effort
        if self.must_skip_thinking(request, self.refusals.find_unsupported(request)):
            if effort not in (None, "none"):
                self.warn_once(
                    "does not reason in a small model's short steps or under a grammar, "
                    "whatever reasoning_effort is. To avoid those, give small_model=False."
                )
            return "none"
        if effort is None or self.has_own_effort():
            return None
        if not self.takes_effort:
            self.warn_once(EFFORT_NOT_SENT)
            return None
        return effort

    def _learn_from(
        self, error: Exception, request: Request, sent: Request, body: Body, unsupported: Features
    ) -> ModelError | TryAgain:
        """Adapt to a failed call, and return what to raise. `sent` is the request as it was sent."""
        fault = self.classify_error(error)
        cause = fault.cause if isinstance(fault, ModelError) else "unavailable"
        if blame := find_blame(error, cause, self.droppable_features(body, unsupported)):
            self.refusals.learn(blame, sent, error)
            self._warn_of_refusal(blame.feature, request, sent, error)
            return TryAgain(str(fault), wait=0)
        if isinstance(fault, TryAgain):
            return fault
        sent_limit = sent.max_tokens if sent.max_tokens in body.values() else None
        if self._adapt_output_limit(error, cause, request, sent_limit):
            return TryAgain(str(fault), wait=0)
        self.refusals.forget_guesses()
        return fault

    def _warn_of_refusal(
        self, feature: Feature, request: Request, sent: Request, error: Exception
    ) -> None:
        """Tell the user of a refusal that undoes a setting of theirs, or raises their bill."""
        detail = f"({format_error(error, self.api_key)})"
        effort = request.reasoning_effort
        was_our_own_wish = sent.reasoning_effort == "none" != effort
        if feature is Feature.EFFORT and effort and not was_our_own_wish:
            self.warn_once(f"refused reasoning_effort={effort}, so it is asked without.", detail)
        elif feature is Feature.CACHE_CONTROL:
            self.warn_once("refused a prompt marked for caching, so it is asked without.", detail)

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


def _nearest_effort(effort: str, levels: Sequence[str]) -> str:
    """Return the lower of two that are as near. A wish for any reasoning never becomes "none"."""
    known = [level for level in _EFFORTS if level in levels and level != "none"]
    if effort in levels or not known:
        return effort
    return min(known, key=lambda level: abs(_EFFORTS.index(level) - _EFFORTS.index(effort)))
