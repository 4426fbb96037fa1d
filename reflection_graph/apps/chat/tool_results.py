"""The results of tools, as the documents that an answer is held to."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from reflection_graph.apps.chat.content import extract_text, is_from_user
from reflection_graph.checks.phrases import normalise, phrase_pattern
from reflection_graph.documents.io.documents import Sourced, is_langchain_document, with_source
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.prompts import RECENT_CHARS

MAX_ARGUMENT_CHARS = 200
MOST_SEARCHED = 20  # of the texts that may hold an argument, the latest
# A run of digits, a run of Latin letters, or any other letter, so that no script needs spaces.
_INDEX_KEY = lazy_pattern(r"\d+|\p{Latin}+|\p{L}")
# What LangChain makes of one `Document` that a tool returns.
_PRINTED_DOCUMENT = lazy_pattern(
    r"(?s)page_content='.*' metadata=\{[^\n]*?'source': '(?P<source>[^'\n]+)'[^\n]*\}"
)


class _Said:
    """All that anyone but the model has said so far, indexed so that a search reads little of it."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._texts_with: dict[str, list[str]] = defaultdict(list)

    def add(self, text: str) -> None:
        normalised = normalise(text)
        self._texts.append(normalised)
        for key in set(_INDEX_KEY.findall(normalised)):
            self._texts_with[key].append(normalised)

    def has(self, phrase: str) -> bool:
        if not 0 < len(phrase.strip()) < MAX_ARGUMENT_CHARS:
            return False
        by_key = [self._texts_with[key] for key in _INDEX_KEY.findall(normalise(phrase))]
        texts = min(by_key, key=len, default=self._texts)
        return any(phrase_pattern(phrase).search(text) for text in texts[-MOST_SEARCHED:])


def collect_tool_results(messages: Sequence[BaseMessage]) -> list[str]:
    """Return the tool results of this turn, and the latest of earlier turns, each under its call."""
    calls_by_id: dict[str | None, str] = {}
    said = _Said()
    earlier_results: list[str] = []
    current_results: list[str] = []
    for message in messages:
        if is_from_user(message):
            earlier_results += current_results
            current_results = []
        if is_from_user(message) or isinstance(message, SystemMessage):
            said.add(extract_text(message))
        for call in _calls_in(message):
            calls_by_id[call["id"]] = _format_call(call, said)
        for result in _results_in(message):
            documents = _as_documents(
                result, calls_by_id.get(result.tool_call_id, result.name or "")
            )
            said.add("\n".join(document.partition("\n")[2] for document in documents))
            current_results += documents
    # Without a limit on earlier turns, one large result would overflow every later prompt.
    return _keep_latest(earlier_results, RECENT_CHARS) + current_results


def _as_documents(result: ToolMessage, call: str) -> list[str]:
    """A retriever's tool has its `Document`s as the artifact, and their texts as the content."""
    text = extract_text(result)
    heading = f"The tool {call} {'failed' if result.status == 'error' else 'returned'}:"
    artifacts = result.artifact if isinstance(result.artifact, list) else []
    retrieved = [with_source(x) for x in artifacts if is_langchain_document(x)]
    if retrieved and " ".join(retrieved).split() == text.split():
        return [Sourced.of(f"{heading}\n{x}", x.source or call) for x in retrieved]
    if printed := _PRINTED_DOCUMENT.fullmatch(text):
        return [Sourced.of(f"{heading}\n{text}", printed["source"])]
    return [Sourced.of(f"{heading}\n{text}", call)]


def _calls_in(message: BaseMessage) -> list[Any]:
    if not isinstance(message, AIMessage):
        return []
    on_server = [block for block in message.content_blocks if block["type"] == "server_tool_call"]
    return [*message.tool_calls, *on_server]


def _results_in(message: BaseMessage) -> Iterator[ToolMessage]:
    """The message itself, or the results of the provider's own tools, which are blocks within it."""
    if isinstance(message, ToolMessage):
        yield message
    if not isinstance(message, AIMessage):
        return
    for block in message.content_blocks:
        if block["type"] == "server_tool_result" and block.get("output"):
            text = _format_output(block["output"])
            yield ToolMessage(text, tool_call_id=block["tool_call_id"], status=block["status"])
    for passage in dict.fromkeys(_cited_passages(message)):
        yield ToolMessage(passage, tool_call_id="", name="citation")


def _cited_passages(message: AIMessage) -> Iterator[str]:
    """Anthropic's search results are encrypted, and can be read only where the answer cites them.

    Under the same key, Google gives the model's own words.
    """
    if message.response_metadata.get("model_provider") != "anthropic":
        return
    for block in message.content_blocks:
        annotations = block.get("annotations", []) if block["type"] == "text" else []
        for annotation in annotations:
            if annotation["type"] == "citation" and annotation.get("cited_text"):
                yield annotation["cited_text"]


def _format_output(output: object) -> str:
    if isinstance(output, str):
        return output
    return json.dumps(_readable(output), ensure_ascii=False, default=str)


def _readable(value: object) -> object:
    """The value without what is encrypted or binary."""
    if isinstance(value, list):
        return list(map(_readable, value))
    if not isinstance(value, dict):
        return value
    if value.get("type") == "base64":
        return "[file left out]"
    return {key: _readable(item) for key, item in value.items() if "encrypted" not in key}


def _keep_latest(texts: list[str], max_chars: int) -> list[str]:
    """Return as many texts from the end of the list as fit into `max_chars` together."""
    kept = []
    size = 0
    for text in reversed(texts):
        size += len(text)
        if size > max_chars:
            break
        kept.append(text)
    return kept[::-1]


def _format_call(call: dict[str, Any], said: _Said) -> str:
    """Format a call as "name(key=value)", with only the arguments that somebody else has said.

    The call becomes part of a document, where an argument that the model made up would be a fact.
    """
    arguments = [f"{name}={value}" for name, value in call["args"].items() if said.has(str(value))]
    return f"{call['name']}({', '.join(arguments)})"
