"""The one place that asks what kind of model writes and what kind judges.

The answer picks a table of strategies and a judge. Everything else takes those as it finds them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reflection_graph import small
from reflection_graph.judging.judge import Judge, Judges
from reflection_graph.judging.structured import StructuredJudge
from reflection_graph.models.base import Ask, Role
from reflection_graph.run import Run
from reflection_graph.strategies import PROJECT_STRATEGIES, STRATEGIES
from reflection_graph.strategies.base import Strategy


@dataclass(frozen=True)
class Playbook:
    """How to get the best out of a run's models."""

    strategies: Sequence[Strategy]
    judges: Judges
    adapt_writer: Callable[[Ask], Ask]  # wraps each `ask` that has the writer produce something
    confirms_derived_checks: bool  # the critic can tell which reading of a task is right


def playbook_for(run: Run, first_strategies: Sequence[Strategy] = ()) -> Playbook:
    """The playbook for the models that the run has loaded."""
    writer_is_small = _is_small(run, "model")
    critic_is_small = _is_small(run, "critic")
    in_one_call = small.SmallStructuredJudge if critic_is_small else StructuredJudge
    judge: type[Judge] = in_one_call
    if critic_is_small and run.models["critic"].model.supports_logprobs:
        judge = small.LogprobJudge
    # A critic's prompt that the user wrote is asked as it stands, in one call.
    critic = in_one_call if run.settings.prompts.is_replaced("critic") else judge
    strategies = small.STRATEGIES if writer_is_small else STRATEGIES
    if run.settings.project:
        strategies = small.PROJECT_STRATEGIES if writer_is_small else PROJECT_STRATEGIES
    return Playbook(
        strategies=[*first_strategies, *strategies],
        judges=Judges(of_claims=judge, critic=critic),
        adapt_writer=small.with_grammar if writer_is_small else lambda ask: ask,
        confirms_derived_checks=not critic_is_small,
    )


def _is_small(run: Run, role: Role) -> bool:
    """The setting `small_model` describes the first writer. Otherwise the embedded model is small."""
    model = run.models[role].model
    is_first_writer = model.unwrapped is run.first_writer.model.unwrapped
    if is_first_writer and run.settings.small_model is not None:
        return run.settings.small_model
    return model.embedded
