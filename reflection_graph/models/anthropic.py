"""Claude, whose thinking rules out a temperature and must fit within the output limit."""

from reflection_graph.models.adapting import Body, Feature, Features
from reflection_graph.models.base import Request
from reflection_graph.models.native import NativeModel

MIN_THINKING_TOKENS = 1024  # The API refuses a lower budget for thinking.


class AnthropicModel(NativeModel):
    reports_finish_reason = True
    schema_argument = "response_format"

    def build_body(self, request: Request, unsupported: Features) -> Body:
        thinking = self.chat.get_option("thinking") or {}
        is_thinking = thinking.get("type", "disabled") != "disabled"
        if is_thinking:
            unsupported |= {Feature.TEMPERATURE}
        body = super().build_body(request, unsupported)

        limit = body.get("max_tokens")
        if limit and thinking.get("budget_tokens", 0) >= limit:
            # Thinking would leave no room for the answer, so it gets half the limit, or is off.
            thinking_tokens = limit // 2
            if thinking_tokens >= MIN_THINKING_TOKENS:
                body["thinking"] = thinking | {"budget_tokens": thinking_tokens}
            else:
                body["thinking"] = None
        return body
