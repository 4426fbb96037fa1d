"""Ask the critic, in a fresh context, about one draft."""

from reflection_graph.errors import ModelError
from reflection_graph.judging.verdict import SCHEMA, Verdict, read_verdict
from reflection_graph.models.base import Ask, Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation

_DERIVED = (
    "A program read these in the task, and the draft meets them. Where the task differs, it wins:"
)


async def ask_critic(now: Situation, ask: Ask, draft: str, evidence: list[str]) -> Verdict:
    prompts = now.settings.prompts
    said = [r["issues"][0]["description"] for r in now.rounds if r["action"] == "feedback"]
    own = [check for check in now.checks if check.source != "derived_checks"]
    question = joined(
        now.background,
        *(check.context for check in now.checks if check.kind == "sql"),
        quoted("task", now.state["task"]),
        listed("Criteria:", [*now.criteria, *said]),
        listed("Verified already, so not yours to judge:", [c.demand for c in own]),
        listed(_DERIVED, [check.demand for check in now.checks if check not in own]),
        quoted("draft", draft),
        *(quoted("result", shown) for shown in evidence if shown),
    )
    # A replaced prompt may ask for plain text, which a forced schema would forbid.
    schema = SCHEMA if "is_satisfactory" in prompts.critic else None
    for reminder in ("", prompts.ask_again):
        messages = [("system", prompts.critic), ("user", joined(question, reminder))]
        reply = await ask(Request(messages, schema, 0.0), "critic")
        if not reply.flaw and (verdict := read_verdict(reply.text)):
            return verdict
    cause = reply.flaw or "It was neither the verdict's JSON nor a review in words."
    if not reply.flaw and not reply.text.strip():
        cause = "It was empty; if the server puts it in reasoning_content, switch reasoning off."
    raise ModelError(
        f"The critic's reply could not be read, twice. {cause} Try another critic.", "unreadable"
    )
