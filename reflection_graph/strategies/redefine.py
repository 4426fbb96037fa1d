"""In a Python file that is fixed in place, have only the functions at fault written again."""

import ast

import regex

from reflection_graph import briefing, policy
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.kinds import Draft
from reflection_graph.kinds.code import parse_python
from reflection_graph.kinds.definitions import functions, merged, outline
from reflection_graph.models.base import Ask, Request
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.requests import revision_request

LONG_FILE_CHARS = 4000


class Redefine(Strategy):
    action = "redefine"

    def applies(self, situation: Situation) -> bool:
        has_failed_twice = len(policy.failed_attempts(situation.rounds, "redefine")) >= 2
        return has_failing_functions(situation) and not has_failed_twice

    def request(self, situation: Situation) -> Request:
        draft = situation.best["draft"]
        shown = functions_to_show(draft, situation, abridge=situation.overflowed)
        return request_for(situation.best, shown, situation.settings.prompts.redefine, situation)

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        return await merge_into_best(await super().write(situation, plan, ask), situation)


def has_failing_functions(situation: Situation) -> bool:
    """Whether the draft is a Python file with functions, which can be imported and fails its tests."""
    best = situation.best
    if not situation.settings.sandbox.in_place or situation.any_language or best["flaw"]:
        return False
    if any(check.get("import_failed") for check in policy.failed_checks(best)):
        return False
    # A command, which may test any language, counts as tests.
    tests = {check.name for check in situation.checks if check.runs_tests or check.any_language}
    return bool(tests & situation.problems.keys()) and bool(functions(best["draft"]))


def request_for(round_: Round, shown: set[str], instruction: str, situation: Situation) -> Request:
    """A request with the round's problems, and its code with only the `shown` functions in full."""
    code = outline(round_["draft"], shown)
    return revision_request(situation, instruction, code, list(policy.problems(round_).values()))


async def merge_into_best(reply: Draft, situation: Situation) -> Draft:
    """The best draft, with the reply's functions in place of its own."""
    if reply.flaw or not parse_python(reply.text):
        return reply._replace(flaw=reply.flaw or "The reply is not valid Python.")
    best = situation.best["draft"]
    whole, unused = await in_thread_if_long(len(best), merged, best, reply.text)
    return Draft(whole, None, (*reply.removed, *unused))


def suspects(situation: Situation) -> set[str]:
    """The functions that the failures name; or else those that the tests call; or else all."""
    defined = _function_names(situation.best["draft"])
    in_failures = set(regex.findall(r"\w+", " ".join(situation.problems.values())))
    called = set(regex.findall(r"\w+(?=\()", briefing.assignment(situation)))
    return (defined & in_failures) or (defined & called) or defined


def functions_to_show(draft: str, situation: Situation, *, abridge: bool) -> set[str]:
    """All the functions; or, to abridge a long file, the suspects and the names that they use."""
    suspected = suspects(situation)
    if not (abridge and len(draft) > LONG_FILE_CHARS and suspected):
        return _function_names(draft)
    shown = set(suspected)
    for function in functions(draft):
        if function.name in suspected:
            nodes = list(ast.walk(function))
            shown |= {node.id for node in nodes if isinstance(node, ast.Name)}
            shown |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return shown


def _function_names(source: str) -> set[str]:
    return {function.name for function in functions(source)}
