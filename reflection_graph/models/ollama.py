"""Ollama, which silently truncates a long prompt, and so is asked for a context that fits."""

from reflection_graph.concurrency import in_thread
from reflection_graph.errors import ModelError
from reflection_graph.models.adapting import Body
from reflection_graph.models.base import (
    TOP_LOGPROBS,
    USUAL_OUTPUT_TOKENS,
    Reply,
    Request,
    tightest_limit,
)
from reflection_graph.models.native import NativeModel
from reflection_graph.models.refusals import Features
from reflection_graph.models.replies import CUT_OFF
from reflection_graph.models.usage import MIN_CONTEXT_WINDOW


class OllamaModel(NativeModel):
    """Sizes the context window (`num_ctx`) to the requests, unless the user has set it.

    Attributes:
        trained_window: The model's longest context, once known. Ollama lowers `num_ctx` to it.
        requested_window: The `num_ctx` to ask for. It only grows, because each change makes
            Ollama load the model again.
    """

    reports_finish_reason = True
    supports_logprobs = True
    schema_argument = "format"
    server_url = "ollama://"  # No provider's prices apply, wherever Ollama runs.
    trained_window: int | None = None
    takes_effort = True
    requested_window = 0

    def has_own_effort(self) -> bool:
        return self.chat.get_option("reasoning") is not None

    def must_skip_thinking(self, request: Request, unsupported: Features) -> bool:
        # Ollama lets a model think unless it is told otherwise.
        return request.forbids_thinking

    def build_body(self, request: Request, unsupported: Features) -> Body:
        body = super().build_body(request, unsupported)
        body["num_ctx"] = self._choose_num_ctx()
        if effort := request.reasoning_effort:
            body["reasoning"] = False if effort == "none" else effort
        if request.odds:
            body["logprobs"] = True
            body["top_logprobs"] = TOP_LOGPROBS
        return body

    async def ask(self, request: Request) -> Reply:
        prompt_tokens = request.max_input_tokens()
        if prompt_tokens > MIN_CONTEXT_WINDOW and not self.trained_window:
            self.trained_window = await in_thread(self._fetch_trained_window)
        self._require_prompt_fits(prompt_tokens)
        self._grow_window(prompt_tokens + self._expected_output_tokens(request))
        window = tightest_limit(self._choose_num_ctx(), self.trained_window)

        reply = await super().ask(request)

        used_tokens = reply.input_tokens + reply.output_tokens
        if window and used_tokens > window:
            # Ollama dropped a part of the prompt to go on writing, so the reply cannot be trusted.
            self._grow_window(used_tokens)
            if not reply.flaw:
                return reply._replace(flaw=CUT_OFF, cut_off=True)
        return reply

    def _choose_num_ctx(self) -> int:
        user_window: int | None = self.chat.get_option("num_ctx")
        return user_window or self.requested_window

    def _require_prompt_fits(self, prompt_tokens: int) -> None:
        """Raise ModelError if the prompt may be longer than the largest window that we can get."""
        user_window = self.chat.get_option("num_ctx")
        window = tightest_limit(user_window, self.trained_window)
        if window and prompt_tokens > window:
            fix = "Raise num_ctx" if window == user_window else "Use a model with a larger context"
            raise ModelError(
                f"{self.name}: the prompt may not fit the context window (up to {prompt_tokens:,} "
                f"tokens in {window:,}). {fix}, or shorten the task, draft or documents.",
                "overflow",
            )

    def _expected_output_tokens(self, request: Request) -> int:
        """Return the room to leave for the reply. What a budget leaves says nothing about that."""
        if request.budgeted:
            return self.output_limit.user_limit or USUAL_OUTPUT_TOKENS
        return self.output_limit.choose(request) or USUAL_OUTPUT_TOKENS

    def _grow_window(self, tokens: int) -> None:
        next_power_of_two = 1 << tokens.bit_length()
        self.requested_window = max(self.requested_window, next_power_of_two)

    def _fetch_trained_window(self) -> int | None:
        """Ask the server for the model's longest context. Return None if it does not say."""
        try:
            client = self.chat.model._client  # type: ignore[attr-defined]
            model_info = client.show(self.chat.get_option("model")).modelinfo
            windows = [size for key, size in model_info.items() if key.endswith(".context_length")]
            return tightest_limit(*windows)
        except Exception:
            # If the server is at fault, the call that follows reports it.
            return None
