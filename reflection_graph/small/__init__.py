"""All that exists only because a model is small. On a hosted model, none of this runs.

Asked to repair a draft, a 3B model tends to copy it. So it is shown less, and asked for less at a
time: one sentence, one paragraph, one function. Its server holds it to a grammar. As a judge it
answers one yes-or-no question at a time. `nodes/playbook.py` decides when all this applies.
"""

from collections.abc import Sequence

from reflection_graph.small.examples import FirstDraftWithExamples
from reflection_graph.small.extend import Extend
from reflection_graph.small.grammar import with_grammar
from reflection_graph.small.judge import LogprobJudge, SmallStructuredJudge
from reflection_graph.small.mend import Mend
from reflection_graph.small.patch import Patch
from reflection_graph.small.project import EditLittleOfProject
from reflection_graph.small.redefine import Redefine
from reflection_graph.small.retries import ExplainedRepair, ExplainedRestart
from reflection_graph.small.shorten import ShortenBySentence
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.resample import SecondOpinion

__all__ = [
    "PROJECT_STRATEGIES",
    "STRATEGIES",
    "LogprobJudge",
    "SmallStructuredJudge",
    "with_grammar",
]

STRATEGIES: Sequence[Strategy] = (
    FirstDraftWithExamples(),
    Mend(),
    ShortenBySentence(),
    Patch(),
    Extend(),
    SecondOpinion(),
    Redefine(),
    ExplainedRestart(),
    ExplainedRepair(),
)
PROJECT_STRATEGIES: Sequence[Strategy] = (EditLittleOfProject(),)
