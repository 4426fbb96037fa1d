"""Which way the critic's model is asked."""

from collections.abc import Iterator
from contextlib import contextmanager

from reflection_graph.errors import ModelError
from reflection_graph.judging.by_odds import ByOdds
from reflection_graph.judging.in_one_call import InOneCall
from reflection_graph.judging.judge import Judge
from reflection_graph.prompts import Prompts
from reflection_graph.run import Run
from reflection_graph.situation import Situation


def judge_for(now: Situation, run: Run) -> Judge:
    by_odds = run.is_small("critic") and run.models["critic"][0].gives_odds
    return ByOdds(now, run) if by_odds else InOneCall(now, run)


def critic_for(now: Situation, run: Run) -> Judge:
    """A critic's prompt that the user wrote is asked as it stands."""
    is_own = now.settings.prompts.critic != Prompts.critic
    return InOneCall(now, run) if is_own else judge_for(now, run)


@contextmanager
def judging() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"The draft could not be judged. {error}", error.cause) from None
