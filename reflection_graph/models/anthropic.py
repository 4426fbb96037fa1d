"""Claude, whose thinking rules out a temperature and must fit within the output limit."""

from reflection_graph.models.adapting import Body, Gaps
from reflection_graph.models.base import Request
from reflection_graph.models.native import NativeModel

LEAST_THINKING = 1024  # tokens; the API takes no smaller budget


class AnthropicModel(NativeModel):
    gives_end = True
    schema_option = "response_format"

    def body(self, request: Request, gaps: Gaps) -> Body:
        thinking = self.given.own("thinking") or {}
        if thinking.get("type", "disabled") != "disabled":
            gaps |= {"temperature"}
        body = super().body(request, gaps)
        limit = body.get("max_tokens")
        if limit and thinking.get("budget_tokens", 0) >= limit:
            fewer = thinking | {"budget_tokens": limit // 2}
            body["thinking"] = fewer if limit // 2 >= LEAST_THINKING else None
        return body
