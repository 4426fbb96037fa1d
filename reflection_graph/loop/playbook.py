"""The one place that asks what kind of model writes and what kind judges.

The answer picks a table of strategies and a judge. Everything else takes those as it finds them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reflection_graph.judge.base import Judge, Judges
from reflection_graph.judge.structured import StructuredJudge
from reflection_graph.models.base import Ask
from reflection_graph.models.clients import LoadedModel
from reflection_graph.run import Run
from reflection_graph.small import table as small
from reflection_graph.small.grammar import with_grammar
from reflection_graph.small.judge import LogprobJudge, SmallStructuredJudge
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.table import PROJECT_STRATEGIES, STRATEGIES


@dataclass(frozen=True)
class Playbook:
    """How to get the best out of a run's models."""

    strategies: Sequence[Strategy]
    judges: Judges
    adapt_writer: Callable[[Ask], Ask]  # wraps each `ask` that has the writer produce something
    confirms_derived_checks: bool  # the critic can tell which reading of a task is right


def playbook_for(run: Run, first_strategies: Sequence[Strategy] = ()) -> Playbook:
    """The playbook for the models that the run has loaded."""
    writer_is_small = _is_small(run, run.models["model"])
    critic_is_small = _is_small(run, run.models["critic"])
    judge = _judge_for(run, run.models["critic"])
    critic = judge
    if run.settings.prompts.is_replaced("critic"):  # it is asked as it stands, in one call
        critic = SmallStructuredJudge if critic_is_small else StructuredJudge
    stronger = _judge_for(run, run.strong) if run.strong and run.has_stronger_judge else None
    strategies = small.STRATEGIES if writer_is_small else STRATEGIES
    if run.settings.subject.is_patch:
        strategies = small.PROJECT_STRATEGIES if writer_is_small else PROJECT_STRATEGIES
    return Playbook(
        strategies=[*first_strategies, *strategies],
        judges=Judges(of_claims=judge, critic=critic, stronger=stronger),
        adapt_writer=with_grammar if writer_is_small else lambda ask: ask,
        confirms_derived_checks=not critic_is_small,
    )


def _judge_for(run: Run, loaded: LoadedModel) -> type[Judge]:
    if not _is_small(run, loaded):
        return StructuredJudge
    return LogprobJudge if loaded.model.supports_logprobs else SmallStructuredJudge


def _is_small(run: Run, loaded: LoadedModel) -> bool:
    """The setting `small_model` describes the first writer. Otherwise the embedded model is small."""
    model = loaded.model
    is_first_writer = model.unwrapped is run.first_writer.model.unwrapped
    if is_first_writer and run.settings.small_model is not None:
        return run.settings.small_model
    return model.embedded
