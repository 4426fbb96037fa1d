"""A small model's first query is asked for with examples. Without them it joins every table it sees."""

from reflection_graph.models.base import Request
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.writers.draft import FirstDraft

# Low enough for a likely query, and high enough that samples differ where the model is unsure.
QUERY_TEMPERATURE = 0.3


class FirstDraftWithExamples(FirstDraft):
    def request(self, situation: Situation) -> Request:
        request = super().request(situation)
        prompts = situation.settings.prompts
        if situation.kind.language != "sql" or prompts.is_replaced("sql"):
            return request
        (_, system), *turns = request.messages
        messages = [("system", joined(system, prompts.sql_examples)), *turns]
        temperature = QUERY_TEMPERATURE if request.temperature is None else request.temperature
        return request._replace(messages=messages, temperature=temperature)
