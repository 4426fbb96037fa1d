"""What the loop needs of a model: one attempt at one request."""

import logging
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import ModelError

logger = logging.getLogger("reflection_graph")

Message = tuple[str, str]  # This is LangChain's (role, text) pair.
Role = Literal["model", "critic"]

# Each match counts as a token: up to three letters, a few spaces, or any other character.
# "Kettle 42" counts as "Ket", "tle", "4" and "2".
_SHORT_TOKEN = lazy_pattern(r"[A-Za-z]{1,3}| {2,4}|[^ ]")
# A chat template may add this many tokens to a prompt.
TEMPLATE_TOKENS = 100
# OpenAI, vLLM and Ollama all give the probabilities of this many tokens, but not all give more.
TOP_LOGPROBS = 20
# Most replies need fewer tokens than this, and few servers refuse it as an output limit.
USUAL_OUTPUT_TOKENS = 4096
EFFORT_NOT_SENT = "is not sent reasoning_effort. Set the effort on the model itself."


class Steering(NamedTuple):
    """What a check knows about any text that passes it, before that text is written.

    Reply caches hash some of these fields by name, so the names must stay.

    Attributes:
        banned: The characters that the text must not contain.
        unsaid: The words that the text must not contain.
        opening: What the text must start with.
        closing: What the text must end with.
        needs: The phrases that the text must contain, each with how many times.
        wants_more: Whether a failing text can pass by growing.
        wants_fewer: "words", "chars" or "sentences", if a failing text can pass by losing some.
        at_most: How many of those it may have.
    """

    banned: str = ""
    unsaid: tuple[str, ...] = ()
    opening: str = ""
    closing: str = ""
    needs: tuple[tuple[str, int], ...] = ()
    wants_more: bool = False
    wants_fewer: str = ""
    at_most: int = 0

    @property
    def required_phrases(self) -> list[str]:
        """The required phrases, each listed as many times as it must appear."""
        phrases = []
        for phrase, times in self.needs:
            phrases += [phrase] * times
        return phrases


NO_STEERING = Steering()  # Any text satisfies this steering.


class Request(NamedTuple):
    """A prompt, and how the model is to answer it.

    Reply caches hash some of these fields by name, so the names must stay.

    Attributes:
        messages: The prompt.
        schema: The JSON schema of the reply, if the reply is to be JSON.
        temperature: The sampling temperature. None leaves it to the model.
        max_tokens: The output limit. None leaves it to the model.
        is_draft: Whether the reply is a draft. Only drafts are streamed to the caller.
        grammar: A grammar in GBNF, for a server that can hold the reply to one.
        steering: What the checks require of the reply.
        only_code: Whether the reply is to be one fenced block of code and nothing else.
        reasoned: Whether a few sentences of reasoning may come before that block.
        budgeted: Whether `max_tokens` is only what the budget leaves, and not a limit that
            anybody asked for. Such a limit may be changed to suit the server.
        odds: Whether to return the likeliest first tokens with their probabilities.
        name: The call's name in traces. If it is empty, the call is named "writer" or "critic".
        cache_points: Places in the first user message up to which later requests will have the
            same text, for a provider that caches only what it is told to.
        reasoning_effort: How hard the model is to think first. None leaves it to the model.
        fitted_limit: Whether `max_tokens` was sized for the answer alone, with no room to think.
    """

    messages: list[Message]
    schema: dict[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    is_draft: bool = False
    grammar: str | None = None
    steering: Steering = NO_STEERING
    only_code: bool = False
    reasoned: bool = False
    budgeted: bool = False
    odds: bool = False
    name: str = ""
    cache_points: tuple[int, ...] = ()
    reasoning_effort: str | None = None
    fitted_limit: bool = False

    @property
    def forbids_thinking(self) -> bool:
        """Whether the reply's very first token must belong to the answer."""
        return self.odds or self.fitted_limit or bool(self.grammar)

    @property
    def text(self) -> str:
        """The text of all the messages, without their roles."""
        return "\n".join(text for _, text in self.messages)

    def max_input_tokens(self) -> int:
        """Estimate the input tokens on the high side, for a model whose tokenizer is unknown."""
        text = self.text
        if self.schema:
            text += str(self.schema)
        # A tokenizer may spend a token on each byte of a character outside ASCII.
        extra_bytes = len(text.encode(errors="replace")) - len(text)
        return len(_SHORT_TOKEN.findall(text)) + extra_bytes + TEMPLATE_TOKENS


class CachedTokens(NamedTuple):
    """How many of the input tokens went through the provider's prompt cache."""

    read: int
    written: int
    written_for_an_hour: int  # These are counted in `written` too.


UNCACHED = CachedTokens(read=0, written=0, written_for_an_hour=0)


class Reply(NamedTuple):
    """A model's answer to a request, with the tokens that it took.

    Reply caches store these fields by name, so the names must stay.

    Attributes:
        text: The answer, without any reasoning block.
        flaw: A sentence that says why the answer is incomplete, or None if it is complete.
        input_tokens: The tokens of the prompt, including the cached ones.
        output_tokens: The tokens of the answer, including any reasoning.
        estimated: Whether the counts are estimates, because the provider reported none.
        cached: The input tokens that went through the provider's prompt cache.
        odds: The probability of each likely first token, if the request asked for them.
        cut_off: Whether the answer is incomplete because it reached the output limit.
    """

    text: str
    flaw: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    cached: CachedTokens = UNCACHED
    odds: dict[str, float] | None = None
    cut_off: bool = False


class Ask(Protocol):
    """A function that sends a request to the writer ("model") or to the critic."""

    async def __call__(self, request: Request, role: Role = "model") -> Reply: ...


class TryAgain(Exception):
    """The attempt failed, but a retry may succeed.

    `wait` is the seconds to wait before the retry. None leaves that to the caller's backoff.
    """

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class FailedAfterSpending(ModelError):
    """The attempt failed for good, but had used the tokens of `spent` by then."""

    def __init__(self, error: ModelError, spent: Reply) -> None:
        super().__init__(str(error), error.cause)
        self.spent = spent


class Model(ABC):
    """The interface of every provider. A model never retries: that is left to its caller.

    Attributes:
        name: The model's name in messages and in the price list.
        free: Whether its tokens cost nothing.
        embedded: Whether this program runs its server.
        server_url: Where it is served, which decides its price. Empty means at its maker's.
        caches_for_an_hour: Whether it may write to a prompt cache at the price for an hour.
        supports_logprobs: Whether its protocol can return token probabilities (`logprobs`).
        timeout_seconds: The timeout of one attempt.
    """

    name: str
    free = False
    embedded = False
    server_url = ""
    caches_for_an_hour = False
    supports_logprobs = False
    timeout_seconds = 600.0

    @property
    def unwrapped(self) -> "Model":
        """The model that really answers: this one, unless it only wraps another."""
        return self

    @property
    def has_ended(self) -> bool:
        """Whether its server is known to be gone, so that it has to be loaded again."""
        return False

    @abstractmethod
    async def ask(self, request: Request) -> Reply:
        """Make one attempt. Raise TryAgain if a retry may succeed, and ModelError if not."""

    def warn_once(self, predicate: str, detail: str = "") -> None:
        """Log a sentence about this model, unless it was logged before with any `detail`."""
        if predicate not in self._warnings:
            self._warnings.add(predicate)
            logger.warning("%s", f"{self.name} {predicate} {detail}".strip())

    @cached_property
    def _warnings(self) -> set[str]:
        return set()


def tightest_limit(*limits: int | None) -> int | None:
    """Return the tightest of the limits, or None if none is set. None and 0 mean no limit."""
    return min((limit for limit in limits if limit), default=None)
