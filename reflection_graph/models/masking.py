"""Mask the secrets in a request, and put them back into its reply.

So an edit beside a secret applies, a quotation of one is found, and no mask is ever written.
"""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import count

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy.secrets import (
    SHORTEST_SECRET,
    Span,
    find_secrets,
    places_of,
)
from reflection_graph.models.base import Message, Reply, Request

_MASK = lazy_pattern(r"\[secret-\d+\]")
# What is left of a mask that a model has made up, or has not copied to the character.
_BROKEN_MASK = lazy_pattern(r"(?i)(?<![\w)\]])\[secret\W{0,2}[\dN]*+\\?\]|secret\\?[-_]\d+")
_ANY_MASK = "[secret-N]"
_HOW_TO_COPY = "Each [secret-N] stands for a value that is hidden from you. Copy it as it is."
_MADE_UP = "The reply has a [secret-N] that stands for nothing. Copy each exactly as it is shown."


@lru_cache(maxsize=16)
def _in_system_prompt(text: str) -> list[Span]:
    """That is the same in request after request, and often the longest part."""
    return list(find_secrets(text))


class Masked:
    """`known` are secrets that may stand here with no name. What the user typed in the `task` stays."""

    def __init__(self, request: Request, known: Collection[str], task: str) -> None:
        self._original = request
        texts = [text for _, text in request.messages]
        found = [
            _in_system_prompt(text) if role == "system" else list(find_secrets(text))
            for role, text in request.messages
        ]
        self._secrets = {
            text[start:end]
            for text, spans in zip(texts, found, strict=True)
            for start, end in spans
        }
        self._secrets.update(known)
        self._task = task
        self._masks: dict[str, str] = {}
        self._unused_masks = (
            f"[secret-{n}]" for n in count(1) if f"secret-{n}]" not in request.text
        )
        self.request = self._masked_request(found) if self._secrets else request

    def _masked_request(self, found: list[list[Span]]) -> Request:
        request = self._original
        messages: list[Message] = []
        points = request.cache_points
        for (role, text), spans in zip(request.messages, found, strict=True):
            spans = list(self._to_mask(text, spans))
            if role == "user" and all(earlier != "user" for earlier, _ in messages):
                points = tuple(len(self._with_masks(text[:point], spans)) for point in points)
            messages.append((role, self._with_masks(text, spans)))
        if self._masks and not request.odds:
            role, text = messages[-1]
            messages[-1] = role, f"{text}\n\n{_HOW_TO_COPY}"
        return request._replace(messages=messages, cache_points=points)

    def _to_mask(self, text: str, found: list[Span]) -> Iterator[Span]:
        for start, end in places_of(self._secrets, found, text):
            if end - start < SHORTEST_SECRET or text[start:end] not in self._task:
                yield start, end

    def _with_masks(self, text: str, spans: list[Span]) -> str:
        parts = []
        offset = 0
        for start, end in spans:
            if end > len(text):
                break
            secret = text[start:end]
            if secret not in self._masks:
                self._masks[secret] = next(self._unused_masks)
            parts += [text[offset:start], self._masks[secret]]
            offset = end
        return "".join([*parts, text[offset:]])

    def restore(self, reply: Reply) -> Reply:
        if not self._masks:
            return reply
        secrets = {mask: secret for secret, mask in self._masks.items()}
        text = _MASK.sub(lambda mask: secrets.get(mask[0], mask[0]), reply.text)
        # They are taken out, or they would come back in a later request as if they were the user's.
        shown = self._original.text
        cleaned = _BROKEN_MASK.sub(lambda left: left[0] if left[0] in shown else _ANY_MASK, text)
        flaw = _MADE_UP if _ANY_MASK in cleaned else None
        return reply._replace(text=cleaned, flaw=reply.flaw or flaw)
