"""What the loop needs of a model: one attempt at one request."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple, Protocol

import regex

Message = tuple[str, str]  # role, text
# Of the input tokens: read from the provider's cache, written to it, and written for an hour.
Cached = tuple[int, int, int]
UNCACHED = (0, 0, 0)
Role = Literal["model", "critic"]
_TOKENS_AT_MOST = regex.compile(r"[A-Za-z]{1,3}| {2,4}|[^ ]")
TEMPLATE_TOKENS = 100  # what a chat template may add
TOP_TOKENS = 20  # the most for which OpenAI, vLLM and Ollama give probabilities
USUAL_OUTPUT = 4096  # tokens; more than most replies need, and a limit that few servers refuse


class Steering(NamedTuple):
    """What is known of a passing text before it is written."""

    banned: str = ""  # characters that it cannot hold
    unsaid: tuple[str, ...] = ()  # words that it cannot hold
    opening: str = ""  # what it starts with
    closing: str = ""  # and ends with
    needs: tuple[tuple[str, int], ...] = ()  # phrases, and how often it holds each
    wants_more: bool = False  # a failing text can pass by growing
    wants_fewer: str = ""  # or by losing some of these: words, chars or sentences

    @property
    def uses(self) -> list[str]:
        return [phrase for phrase, times in self.needs for _ in range(times)]


FREE = Steering()


class Request(NamedTuple):
    messages: list[Message]
    schema: dict[str, Any] | None = None  # of the JSON that is wanted
    temperature: float | None = None
    max_tokens: int | None = None
    is_draft: bool = False  # only drafts stream
    grammar: str | None = None  # in GBNF, for a server that can hold the reply to one
    steering: Steering = FREE
    only_code: bool = False  # one fenced block and nothing else
    reasoned: bool = False  # but for a few sentences before it
    budgeted: bool = False  # nobody asked for `max_tokens`: it is what the budget leaves
    odds: bool = False  # the likeliest first tokens are wanted, with their probabilities
    name: str = ""  # in traces, unless it is the writer's or the critic's

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.messages)

    def tokens_at_most(self) -> int:
        """A cautious count of the input, for a model whose tokenizer is unknown."""
        text = self.text + (str(self.schema) if self.schema else "")
        extra_bytes = len(text.encode(errors="replace")) - len(text)
        return len(_TOKENS_AT_MOST.findall(text)) + extra_bytes + TEMPLATE_TOKENS


class Reply(NamedTuple):
    text: str
    flaw: str | None = None  # why it is not whole
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    cached: Cached = UNCACHED
    odds: dict[str, float] | None = None
    cut_off: bool = False  # the flaw is that it reached the output limit


class Ask(Protocol):
    async def __call__(self, request: Request, role: Role = "model") -> Reply: ...


class TryAgain(Exception):
    """The attempt failed, and another may not. `wait` is the server's own wish, in seconds."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Model(ABC):
    name: str
    free = False
    embedded = False  # it runs in this process
    gives_odds = False  # its protocol has `logprobs`
    patience = 600.0  # seconds for one attempt

    @property
    def unwrapped(self) -> "Model":
        """The model that answers in the end, if this one only wraps another."""
        return self

    @abstractmethod
    async def ask(self, request: Request) -> Reply:
        """Raise TryAgain for a passing fault, and ModelError for a lasting one."""


def least(*limits: int | None) -> int | None:
    return min(filter(None, limits), default=None)
