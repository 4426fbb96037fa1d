"""In a project, a small model sees a few suspect functions at a time, and writes one of them again."""

from itertools import islice

from reflection_graph import policy
from reflection_graph.concurrency import in_thread
from reflection_graph.edits.protocol import EditError
from reflection_graph.kinds import Draft
from reflection_graph.kinds.code import parse_python
from reflection_graph.kinds.definitions import functions
from reflection_graph.models.base import Ask, Request
from reflection_graph.projects.excerpts import Excerpts
from reflection_graph.projects.files import Texts
from reflection_graph.projects.parts import Part
from reflection_graph.prompts import joined, listed
from reflection_graph.situation import Situation
from reflection_graph.small.splicing import splice_definitions
from reflection_graph.state import Plan, Round
from reflection_graph.strategies.project import EditProject, project_of, to_patch
from reflection_graph.strategies.requests import one_turn_request
from reflection_graph.text import clip

CODE_CHARS = 3000  # the model reads some twenty tokens a second, and loses its way in more
TEST_CHARS = 900
FAULT_CHARS = 600
MOST_SHOWN = 4  # functions
TRIES_A_PAGE = 2


class EditLittleOfProject(EditProject):
    """For a project that is not in Python, or a task that is more than its failing tests."""

    room = 8000


class RedefineInProject(EditProject):
    action = "redefine"

    def applies(self, situation: Situation) -> bool:
        tests = {check.name for check in situation.checks if check.runs_tests}
        fails_tests = bool(tests & situation.problems.keys())
        return fails_tests and any(part.is_function for part in project_of(situation).ranked)

    def _page(self, situation: Situation) -> tuple[list[Part], Excerpts]:
        """The functions to show. Where those have been tried in vain, the next most suspect ones."""
        project = project_of(situation)
        failures = len(policy.failed_attempts(situation.rounds, "redefine"))
        suspects = [part for part in project.ranked if part.is_function]
        first = failures // TRIES_A_PAGE * MOST_SHOWN % len(suspects)
        excerpts = project.new_excerpts(situation.best["draft"], CODE_CHARS)
        # A function that does not fit makes way for the next.
        page = list(islice(filter(excerpts.add_part, suspects[first:]), MOST_SHOWN))
        return page, excerpts

    def request(self, situation: Situation) -> Request:
        project = project_of(situation)
        prompts = situation.settings.prompts
        _, excerpts = self._page(situation)
        request = one_turn_request(
            situation,
            project.describe_tests(situation.best["draft"], TEST_CHARS),
            listed(
                "Problems:", [clip(fault, FAULT_CHARS) for fault in situation.problems.values()]
            ),
            f"The fault is likely in this code.\n\n{excerpts.format(project.root)}",
            joined(prompts.explain, prompts.redefine),
        )
        return request._replace(is_draft=False, reasoned=True)

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        reply = await self.send_request(situation, ask)
        page, _ = self._page(situation)
        return await in_thread(
            to_patch, reply, lambda: _splice(reply.text, page, situation), situation
        )

    def objection(self, new: Round, before: Situation) -> str | None:
        """A small model's change that does not help is noise, and the next would build on it."""
        helped = policy.check_score(new) > policy.check_score(before.best)
        return None if helped else "The change did not help."


def _splice(reply: str, page: list[Part], situation: Situation) -> Texts:
    """Put the reply's code into the file whose shown functions it has most of."""
    code = situation.read_reply(reply).text
    if not parse_python(code):
        raise EditError("The reply is not valid Python.")
    offered = {function.name for function in functions(code)}
    paths = [part.path for part in page if offered & set(part.names)]
    if not paths:
        raise EditError("The reply holds none of the functions that were shown.")
    path = max(paths, key=paths.count)
    old = project_of(situation).files.text(path, situation.best["draft"]) or ""
    new, _ = splice_definitions(old, code)
    return {path: new + old.removeprefix(old.rstrip("\n"))}
