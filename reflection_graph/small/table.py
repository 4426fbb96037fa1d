"""The ways in which a small model gets to the next draft. The first that applies is taken."""

from collections.abc import Sequence

from reflection_graph.small.examples import FirstDraftWithExamples
from reflection_graph.small.extend import Extend
from reflection_graph.small.mend import Mend
from reflection_graph.small.patch import Patch
from reflection_graph.small.project import EditLittleOfProject
from reflection_graph.small.redefine import Redefine
from reflection_graph.small.retries import ExplainedRepair, ExplainedRestart
from reflection_graph.small.shorten import ShortenBySentence
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.resample import SecondOpinion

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
