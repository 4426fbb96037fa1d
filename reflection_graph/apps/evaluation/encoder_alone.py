"""Where nothing is written, `grounded=nli` needs no language model."""

from collections.abc import Mapping, Sequence
from typing import Any

from reflection_graph.checks import CheckSpec, name_of, uses_encoder
from reflection_graph.errors import SetupError
from reflection_graph.models.base import Model, Reply, Request


class _NoModel(Model):
    name = "no model"
    free = True

    async def ask(self, request: Request) -> Reply:
        raise SetupError("One of the checks needs a language model. Name one with --model.")


def without_needless_model(
    arguments: Mapping[str, Any], specs: Sequence[CheckSpec], *, has_demands: bool
) -> dict[str, Any]:
    """The arguments that change, if any.

    Beside an encoder, a critic reads only if a model is named, or for a task or criteria to judge.
    """
    critic = arguments.get("critic")
    is_wanted = critic or has_demands or arguments.get("model") or arguments.get("criteria")
    has_critic = critic not in (False, "none") and is_wanted
    may_ask = any(callable(spec) or name_of(spec) == "complete" for spec in specs)
    if has_critic or may_ask or not any(map(uses_encoder, specs)):
        return {}
    return {"model": _NoModel(), "critic": False}
