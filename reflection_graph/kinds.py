"""When to reflect, and on what, by kind of task."""

from reflection_graph.state import Kind

CRITERIA: dict[Kind, list[str]] = {
    "text": ["Complete", "Accurate", "Concise", "Well formatted", "Actionable"],
    "code": ["Does what the task asks, including edge cases"],
    "sql": ["The rows answer the question that was asked"],
    "email": ["States its purpose first", "Suits the reader in tone", "Has a clear next step"],
    "report": ["Leads with the findings", "Supports each claim", "Covers all that was asked"],
    "analysis": ["Conclusions follow from the evidence", "Names assumptions and alternatives"],
    "factual": ["Answers the question", "Accurate"],
    "tool-args": ["Has the arguments that the task asks for"],
}
SOURCED = ["Answers the question, or says that the sources do not", "Agrees with the sources"]


def reason_to_skip(kind: Kind, *, checks: bool, criteria: bool, sources: bool) -> str | None:
    """Why a task gets one pass, or None when reflection is worth its cost."""
    if kind == "tool-args" and not checks:
        return "Tool arguments get one pass: the tool itself is the test. Add a check to reflect."
    if kind == "factual" and not (checks or criteria or sources):
        return (
            "A factual question gets one pass: a critic knows no more than the writer. "
            "Add checks, criteria or sources to reflect."
        )
    return None
