"""What the middleware keeps in the agent's state while a turn lasts, beside its messages and not in them.

It is plain data, so that any checkpointer holds it through an interrupt.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import AgentState, PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from typing_extensions import TypedDict

from reflection_graph.apps.chat.content import extract_text, is_from_user
from reflection_graph.state import Usage

KEY = "reflection_progress"
_GO_ON = "Answer the user's last request, as the conversation so far describes it."


class Refusal(TypedDict):
    after: str | None  # the id of the message that the answer followed
    answer: str
    review: str


class Progress(TypedDict):
    request_id: str | None
    request: str  # which a summary may take out of the messages before it is answered
    refusals: list[Refusal]
    task_id: NotRequired[str]
    usage: NotRequired[Usage]
    needs: NotRequired[list[list[str]]]  # as in `HandBack`


class ReflectionState(AgentState[Any]):
    reflection_progress: NotRequired[Annotated[Progress | None, PrivateStateAttr]]


def progress_of(messages: Sequence[AnyMessage], saved: Progress | None) -> Progress:
    """The saved progress, unless that is of a turn which the user has left for a new request."""
    request = next(filter(is_from_user, reversed(messages)), None)
    if request is None:
        return saved or Progress(request_id=None, request=_GO_ON, refusals=[])
    if saved and saved["request_id"] == request.id:
        return saved
    return Progress(request_id=request.id, request=extract_text(request), refusals=[])


def with_request(messages: Sequence[AnyMessage], progress: Progress) -> list[AnyMessage]:
    """The messages, with the user's request put back after a summary that has taken its place."""
    has_summary = bool(messages) and isinstance(messages[0], HumanMessage)
    if not has_summary or any(map(is_from_user, messages)):
        return list(messages)
    return [messages[0], HumanMessage(progress["request"]), *messages[1:]]


def with_refusals(messages: Sequence[AnyMessage], refusals: list[Refusal]) -> list[AnyMessage]:
    """The messages with each refused answer and its review where they happened.

    If that place has been summarised away, they follow the summary.
    """
    ends = {message.id: end for end, message in enumerate(messages, 1)}
    shown = list(messages)
    for refusal in reversed(refusals):
        place = ends.get(refusal["after"], 1)
        shown[place:place] = [AIMessage(refusal["answer"]), HumanMessage(refusal["review"])]
    return shown
