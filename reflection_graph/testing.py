"""A scripted chat model and a scripted judge, to test the logic around a model but not the quality of answers."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import PrivateAttr

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import sentences
from reflection_graph.documents.text.fields import parts_of
from reflection_graph.judge.evidence import Evidence

ScriptedReply = str | dict[str, Any] | AIMessage | Exception | Callable[[list[BaseMessage]], Any]
# A reply is streamed a word at a time: "Green tea." comes as "Green " and "tea.".
_STREAM_CHUNK = lazy_pattern(r"\S+\s*|\s+")


class ScriptedModel(BaseChatModel):
    """Gives its replies in order, then repeats the last. `prompts` holds what it was asked.

    A reply is a string, a dict (sent as JSON), a message, an exception to raise, or a function
    from the messages to one of those.
    """

    _replies: list[ScriptedReply] = PrivateAttr()
    _prompts: list[list[BaseMessage]] = PrivateAttr(default_factory=list)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, replies: Sequence[ScriptedReply], **fields: Any) -> None:
        super().__init__(**fields)
        if not replies or isinstance(replies, str):
            raise ValueError("replies must be a list with at least one reply")
        self._replies = list(replies)

    @property
    def prompts(self) -> list[str]:
        """The prompt of each call so far, with its messages joined by blank lines."""
        return ["\n\n".join(message.text for message in prompt) for prompt in self._prompts]

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> "ScriptedModel":
        """It can be an agent's model. To call a tool, script a message with `tool_calls`."""
        return self

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _next(self, messages: list[BaseMessage]) -> AIMessage:
        """Record the prompt, and return the next reply as a message. An exception is raised."""
        with self._lock:
            calls_so_far = len(self._prompts)
            last_index = len(self._replies) - 1
            reply = self._replies[min(calls_so_far, last_index)]
            self._prompts.append(messages)
        if callable(reply):
            reply = reply(messages)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, AIMessage):
            return reply.model_copy()
        if isinstance(reply, str):
            return AIMessage(reply)
        return AIMessage(json.dumps(reply))

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        reply = self._next(messages)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._next(messages)
        for chunk in _STREAM_CHUNK.findall(reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=chunk))
        # As with a real provider, the finish reason and the usage come in the last chunk.
        metadata = reply.model_dump(
            include={"response_metadata", "additional_kwargs", "usage_metadata", "tool_calls"}
        )
        yield ChatGenerationChunk(message=AIMessageChunk(content="", **metadata))


_BLOCK = lazy_pattern(
    r"(?s)<(?P<tag>(?P<label>[a-z-]+)-[0-9a-f]{4,64})>\n(?P<text>.*?)\n</(?P=tag)>"
)
_NUMBERED = lazy_pattern(r"(?m)^(\d+)\. (.*)")


class ScriptedJudge(ScriptedModel):
    """A critic that passes all but what you name, so a test need not know the form of its replies.

    A claim or a criterion with one of the texts in `unsupported` is a fault, and with one in `unsure`
    a doubt. Each text in `missing` is needed, and is a fault until the draft has it. Case is ignored.
    """

    _texts: dict[str, list[str]] = PrivateAttr()

    def __init__(
        self,
        unsupported: Sequence[str] = (),
        unsure: Sequence[str] = (),
        missing: Sequence[str] = (),
        **fields: Any,
    ) -> None:
        texts = {"unsupported": unsupported, "unsure": unsure, "missing": missing}
        for name, given in texts.items():
            if isinstance(given, str):
                raise ValueError(f"{name} must be a list of texts")
        super().__init__(
            [lambda messages: self._judge(messages[0].text, messages[-1].text)], **fields
        )
        self._texts = {name: list(given) for name, given in texts.items()}

    def _judge(self, instructions: str, prompt: str) -> dict[str, Any]:
        blocks: dict[str, list[str]] = defaultdict(list)
        for block in _BLOCK.finditer(prompt):
            blocks[block["label"]].append(block["text"])
        documents = [*blocks["document"], *blocks["source"], *blocks["original"]]
        sources = Evidence([part for x in documents for part in parts_of(x)] or blocks["task"])
        draft = "".join(blocks["draft"])
        claims = _NUMBERED.findall("".join(blocks["claims"]))
        criteria = _NUMBERED.findall(_BLOCK.sub("", prompt))
        unjudged = "" if claims else draft  # what a claim has been judged for is not said again
        reply: dict[str, Any] = {
            "needs": [self._on_need(text, draft, sources) for text in self._texts["missing"]],
            "claims": [self._on_claim(number, text, sources) for number, text in claims],
            "contradictions": [
                {"draft": text, "source": sources.nearest(text)}
                for text in self._named("unsupported", unjudged)
            ],
            "changes": [{"number": number, "asked_for": True} for number, _ in criteria],
            "issues": [],
            "is_satisfactory": True,
        }
        answers = [{"number": number, "met": self._answer(text)} for number, text in criteria]
        answers = answers or [{"number": 1, "met": "yes"}]
        if unsure := self._named("unsure", unjudged):
            answers[0] |= {"met": "unsure", "fix": f'Read "{unsure[0]}".'}
        faults = self._list_unasked(instructions, draft, unjudged)
        if faults:
            answers[0] |= {"met": "no", "fix": " ".join(faults)}
        return reply | {"criteria": answers}

    def _list_unasked(self, instructions: str, draft: str, unjudged: str) -> list[str]:
        """The faults for which this request has no key of their own."""
        faults = []
        if '"needs"' not in instructions and "is_satisfactory" in instructions:
            held = self._named("missing", draft)
            faults += [f'Add "{text}".' for text in self._texts["missing"] if text not in held]
        if "is_satisfactory" not in instructions:
            faults += [f'Drop "{text}".' for text in self._named("unsupported", unjudged)]
        return faults

    def _named(self, kind: str, text: str) -> list[str]:
        return [x for x in self._texts[kind] if x.casefold() in text.casefold()]

    def _answer(self, text: str) -> str:
        """A named text of several sentences spans as many claims."""
        for kind, answer in (("unsupported", "no"), ("unsure", "unsure")):
            named = [sentence for x in self._texts[kind] for sentence in sentences(x)]
            if any(sentence.casefold() in text.casefold() for sentence in named):
                return answer
        return "yes"

    def _on_need(self, need: str, draft: str, sources: Evidence) -> dict[str, Any]:
        is_covered = need in self._named("missing", draft)
        return {"need": need, "quotation": _quote(need, sources), "covered": is_covered}

    def _on_claim(self, number: str, claim: str, sources: Evidence) -> dict[str, str]:
        quotation = _quote(claim, sources)
        passing = "follows" if quotation else "silent"
        verdict = {"yes": passing, "no": "unsupported", "unsure": "unsure"}[self._answer(claim)]
        return {"number": number, "quotation": quotation, "verdict": verdict}


def _quote(text: str, sources: Evidence) -> str:
    return sources.nearest(text) or max(sources.passages, key=len, default="")
