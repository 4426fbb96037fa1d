"""Ask the critic, in a fresh context, about one draft."""

from reflection_graph.brief import background, checks_of, criteria_of
from reflection_graph.critique import SCHEMA, Verdict, read_verdict
from reflection_graph.errors import ModelError
from reflection_graph.models.base import Request
from reflection_graph.prompts import Prompts, joined, listed, quoted
from reflection_graph.run import Run
from reflection_graph.state import State


async def ask_critic(state: State, run: Run, draft: str, evidence: list[str]) -> Verdict:
    checks = checks_of(state, run)
    said = [r["issues"][0]["description"] for r in state["rounds"] if r["action"] == "feedback"]
    question = joined(
        background(state),
        *(check.context for check in checks if check.kind == "sql"),
        quoted("task", state["task"]),
        listed("Criteria:", [*criteria_of(state, run), *said]),
        listed("Verified already, so not yours to judge:", [c.demand for c in checks]),
        quoted("draft", draft),
        *(quoted("result", shown) for shown in evidence if shown),
    )
    # A replaced prompt may ask for plain text, which a forced schema would forbid.
    structured = run.prompts.critic == Prompts.critic or "is_satisfactory" in run.prompts.critic
    for reminder in ("", run.prompts.ask_again):
        messages = [("system", run.prompts.critic), ("user", joined(question, reminder))]
        reply = await run.ask(Request(messages, SCHEMA if structured else None, 0.0), "critic")
        if not reply.flaw and (verdict := read_verdict(reply.text)):
            return verdict
    cause = reply.flaw or "It was neither the verdict's JSON nor a review in words."
    if not reply.flaw and not reply.text.strip():
        cause = "It was empty; if the server puts it in reasoning_content, switch reasoning off."
    raise ModelError(
        f"The critic's reply could not be read, twice. {cause} Try another critic.", "unreadable"
    )
