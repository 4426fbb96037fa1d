"""What the graph's builder decided, and the part of it that one run may override."""

import math
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args

from langchain_core.rate_limiters import BaseRateLimiter
from langchain_core.runnables import Runnable
from pydantic import BaseModel, Field, ValidationError

from reflection_graph import models
from reflection_graph.checks import CheckSpec, build_checks
from reflection_graph.checks.base import Check
from reflection_graph.checks.code import python_tool
from reflection_graph.checks.sandbox import Sandbox
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import SetupError
from reflection_graph.models import ModelSpec
from reflection_graph.models.base import Model
from reflection_graph.models.prices import Cost, named_cost
from reflection_graph.prompts import Prompts
from reflection_graph.research.sources import Retrieve, Sources
from reflection_graph.state import MAX_ITERS, MOST_ITERS, Kind

_MODEL_VARIABLES = ("REFLECTION_GRAPH_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY")
LIMITS = ("max_iters", "max_calls", "max_total_tokens", "max_cost", "timeout")
_Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Context(BaseModel):
    """Settings for one run. What is left empty stays as the graph was built."""

    model: str | None = Field(None, description="One of the models that the graph allows")
    critic: str | None = Field(None, description="One of those models, or `none` for checks only")
    max_iters: int | None = Field(None, ge=1, le=MOST_ITERS, description="Drafts at most")
    max_calls: int | None = Field(None, ge=1, description="Model calls at most")
    max_total_tokens: int | None = Field(None, ge=1, description="Input and output tokens at most")
    max_cost: _Amount | None = Field(None, description="US dollars at most")
    timeout: _Amount | None = Field(None, description="Seconds at most")


def given(context: Context | Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings that are set, after validation."""
    try:
        values = Context.model_validate(context or {}).model_dump()
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg'].lower()}" for e in error.errors()]
        raise SetupError(f"Bad setting {'; '.join(faults)}.") from None
    return {key: value for key, value in values.items() if value not in (None, "")}


def require_kind(kind: object) -> None:
    if kind is not None and kind not in get_args(Kind):
        raise SetupError(f"Unknown kind {kind!r}. Choose from: {', '.join(get_args(Kind))}.")


def texts(name: str, value: object) -> list[str]:
    if value is None:
        return []
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise SetupError(f"{name} must be a list of strings.")
    return [item for item in value if item.strip()]


@dataclass(kw_only=True)
class Setup:
    """The arguments of `build_graph`. Runs share nothing else, and this only holds clients."""

    limits: dict[str, Any]
    checks: list[Check]
    criteria: list[str]
    sandbox: Sandbox
    prompts: Prompts
    allowed_models: list[str]
    retrieve: Retrieve | None
    model: ModelSpec | None = None
    critic: ModelSpec | bool | None = None
    kind: Kind | None = None
    derive_checks: bool = False
    self_tests: bool = False
    max_change_ratio: float = 0.7
    temperature: float | None = None
    max_output_tokens: int | None = None
    price: tuple[float, float] | None = None
    rate_limiter: BaseRateLimiter | None = None
    review: bool | str = False
    namespace: str = "default"
    # For `eval`, which takes parts of the loop away to see what they are worth.
    resample: bool = False
    use_lessons: bool = True
    _loaded: dict[object, tuple[Model, Cost | None]] = field(default_factory=dict, init=False)
    _loading: threading.Lock = field(default_factory=threading.Lock, init=False)

    @classmethod
    def of(
        cls,
        *,
        checks: Sequence[CheckSpec] = (),
        criteria: Sequence[str] = (),
        sandbox: str | Sandbox = "bubblewrap",
        prompts: Prompts | None = None,
        allowed_models: Sequence[str] | None = None,
        sources: Sources | None = None,
        **options: Any,
    ) -> "Setup":
        limits = given({name: options.pop(name, None) for name in LIMITS})
        box = sandbox if isinstance(sandbox, Sandbox) else Sandbox(sandbox)
        if options.get("self_tests"):
            python_tool("pytest", box)
        if allowed_models is None:
            allowed_models = os.environ.get("REFLECTION_GRAPH_ALLOWED_MODELS", "").split(",")
        return cls(
            limits={"max_iters": MAX_ITERS} | limits,
            checks=build_checks(checks, box),
            criteria=texts("criteria", criteria),
            sandbox=box,
            prompts=prompts or Prompts(),
            allowed_models=[name.strip() for name in texts("allowed_models", allowed_models)],
            retrieve=None if sources is None else Retrieve(sources),
            **options,
        )

    def __post_init__(self) -> None:
        require_kind(self.kind)
        for spec in (self.model, None if isinstance(self.critic, bool) else self.critic):
            if spec == "" or not isinstance(spec, str | Runnable | Model | None):
                raise SetupError(f"{spec!r} is not a model's name, a chat model or a Runnable.")
        if self.review not in (True, False, "always", "unapproved"):
            raise SetupError("review must be True, False or 'unapproved'.")
        if not 0 < self.max_change_ratio <= 1:
            raise SetupError("max_change_ratio must be above 0 and at most 1.")
        if self.max_output_tokens is not None and self.max_output_tokens < 1:
            raise SetupError("max_output_tokens must be 1 or more.")
        if self.price and (len(self.price) != 2 or not all(0 <= p < math.inf for p in self.price)):
            raise SetupError("price must be two amounts: dollars per million tokens in and out.")

    def resolve(self, saved: Mapping[str, Any], context: Context | None) -> dict[str, Any]:
        """Context beats the thread's saved settings, which beat the builder's."""
        chosen = given(context) if context else {}
        allowed = [*self.allowed_models, self.model or models.default_spec(), self.critic]
        names = list(dict.fromkeys(spec for spec in allowed if isinstance(spec, str)))
        for role, extra in (("model", []), ("critic", ["none"])):
            if role in chosen and chosen[role] not in names + extra:
                raise SetupError(
                    f"The {role} {chosen[role]!r} is not allowed here. Choose from {names + extra}, "
                    "or add it to allowed_models (REFLECTION_GRAPH_ALLOWED_MODELS)."
                )
        named = {"model": self.model, "critic": "none" if self.critic is False else self.critic}
        built = {role: spec for role, spec in named.items() if isinstance(spec, str)}
        return {**self.limits, **built, **saved, **chosen}

    async def load(self, role: str, settings: Mapping[str, Any]) -> tuple[Model, Cost | None]:
        """The client for "model" or "critic", and its prices. It is built anew if a variable changes."""
        own = self.critic if role == "critic" and not isinstance(self.critic, bool) else None
        spec = settings.get(role) or own
        if spec is None or spec == "none":
            role, spec = "model", settings.get("model") or self.model
        key = (
            spec if isinstance(spec, str) else f"<{role}>",
            *map(os.environ.get, _MODEL_VARIABLES),
        )
        return self._loaded.get(key) or await in_thread(self._load, key, spec)

    def _load(self, key: object, spec: ModelSpec | None) -> tuple[Model, Cost | None]:
        with self._loading:
            if key not in self._loaded:
                model = models.load_default() if spec is None else models.load_model(spec)
                self._loaded[key] = model, named_cost(model.name, model.free, self.price)
            return self._loaded[key]
