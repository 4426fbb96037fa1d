"""Ollama, which cuts a prompt to its context in silence, and so is asked for one that fits."""

from contextlib import suppress

from reflection_graph.concurrency import in_thread
from reflection_graph.errors import ModelError
from reflection_graph.models.adapting import Body, Gaps
from reflection_graph.models.base import TOP_TOKENS, USUAL_OUTPUT, Reply, Request, least
from reflection_graph.models.native import NativeModel
from reflection_graph.models.replies import CUT_OFF, SMALLEST_WINDOW


class OllamaModel(NativeModel):
    gives_end = gives_odds = True
    schema_option = "format"
    trained: int | None = None  # the model's longest context, to which Ollama lowers `num_ctx`
    context = 0  # it only grows, as each change loads the model again

    def body(self, request: Request, gaps: Gaps) -> Body:
        body = super().body(request, gaps) | {"num_ctx": self.given.own("num_ctx") or self.context}
        return body | ({"logprobs": True, "top_logprobs": TOP_TOKENS} if request.odds else {})

    async def ask(self, request: Request) -> Reply:
        read, own = request.tokens_at_most(), self.given.own("num_ctx")
        if read > SMALLEST_WINDOW and not self.trained:
            self.trained = await in_thread(self._trained)
        if (window := least(own, self.trained)) and read > window:
            fix = "Raise num_ctx" if window == own else "Use a model with a larger context"
            raise ModelError(
                f"{self.name}: the prompt may not fit the context window (up to {read:,} tokens "
                f"in {window:,}). {fix}, or shorten the task, draft or documents.",
                "overflow",
            )
        asked = self.limit.own if request.budgeted else self.limit.of(request)
        self._grow(read + (asked or USUAL_OUTPUT))
        window = least(own or self.context, self.trained)
        reply = await super().ask(request)
        used = reply.input_tokens + reply.output_tokens
        if window and used > window:  # to write on, Ollama has dropped a part of the prompt
            self._grow(used)
            return reply if reply.flaw else reply._replace(flaw=CUT_OFF, cut_off=True)
        return reply

    def _grow(self, tokens: int) -> None:
        self.context = max(self.context, 1 << tokens.bit_length())

    def _trained(self) -> int | None:
        with suppress(Exception):  # a fault of the server is named by the call that follows
            facts = self.given.chat._client.show(self.given.own("model")).modelinfo  # type: ignore[attr-defined]
            return least(*(n for key, n in facts.items() if key.endswith(".context_length")))
        return None
