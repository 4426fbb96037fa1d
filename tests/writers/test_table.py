"""A strategy is one new unit, with no edit to the loop."""

from reflection_graph.documents.kinds import Draft
from reflection_graph.graph import assemble
from reflection_graph.settings.resolved import Settings
from reflection_graph.testing import ScriptedModel
from reflection_graph.writers.base import Strategy
from tests.scripts import TASK


def test_new_strategy_needs_only_its_place_in_the_table_and_is_chosen_once():
    asked = []

    class Halve(Strategy):
        action = "halve"

        def applies(self, situation):
            asked.append(len(situation.rounds))
            return "max-words=2" in situation.problems

        async def write(self, situation, plan, ask):
            return Draft(" ".join(situation.best["draft"].split()[::2]))

    model = ScriptedModel(["a b c d e f g h"])
    settings = Settings.of(model=model, critic=False, checks=["max-words=2"])
    result = assemble(settings, first_strategies=[Halve()]).invoke(TASK)
    assert [round_["action"] for round_ in result["rounds"]] == ["draft", "halve", "halve"]
    assert (result["draft"], asked) == ("a e", [0, 1, 2])
    assert result["lessons"][-1]["status"] == "confirmed"
