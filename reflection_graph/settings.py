"""What the graph's builder decided, and the part of it that one run may override."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

from langchain_core.rate_limiters import BaseRateLimiter
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError

from reflection_graph.checks import CheckSpec, build_checks
from reflection_graph.checks.base import Check
from reflection_graph.checks.code import python_tool
from reflection_graph.errors import SetupError
from reflection_graph.kinds import require_kind
from reflection_graph.models.clients import Clients, ModelSpec, default_spec, require_model
from reflection_graph.prompts import Conversation, Prompts
from reflection_graph.research.sources import Retrieve, Sources
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.state import MAX_ITERS, MOST_ITERS, THRESHOLD, Kind, require_size, texts

_Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Model = TypeVar("_Model", bound=BaseModel)
NO_JUDGE = "There is no critic and no check, so nothing can judge a draft. Add one."
Listener = Callable[[dict[str, Any]], None]


class Limits(BaseModel):
    max_iters: int | None = Field(None, ge=1, le=MOST_ITERS, description="Drafts at most")
    max_calls: int | None = Field(None, ge=1, description="Model calls at most")
    max_total_tokens: int | None = Field(None, ge=1, description="Input and output tokens at most")
    max_cost: _Amount | None = Field(None, description="US dollars at most")
    timeout: _Amount | None = Field(None, description="Seconds at most")


class Context(Limits):
    """Settings for one run. What is left empty stays as the graph was built."""

    model: str | None = Field(None, description="One of the models that the graph allows")
    critic: str | None = Field(None, description="One of those models, or `none` for checks only")
    checks: list[str] | None = Field(None, description="Text checks, beside those of the input")
    criteria: list[str] | None = Field(None, description="Criteria, beside those of the input")


def _validated(schema: type[_Model], values: object) -> _Model:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        faults = [f"{e['loc'][0] if e['loc'] else ''}: {e['msg'].lower()}" for e in error.errors()]
        raise SetupError(f"Bad setting {'; '.join(faults)}.") from None


def given(context: Context | Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings that are set, after validation."""
    values = _validated(Context, context or {}).model_dump()
    return {key: value for key, value in values.items() if value not in (None, "", [])}


class Settings(Limits):
    """The arguments of `build_graph`. Runs share nothing else."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    model: SkipValidation[ModelSpec | None] = None
    critic: SkipValidation[ModelSpec | bool | None] = None
    escalate_to: SkipValidation[ModelSpec | None] = None
    small_model: bool | None = None
    checks: SkipValidation[list[Check]]
    criteria: list[str]
    documents: list[str]
    kind: Kind | None = None
    derive_checks: bool = False
    self_tests: bool = False
    revise: bool = False
    threshold: float = Field(THRESHOLD, gt=0, lt=1)
    retrieve: Retrieve | None
    max_iters: int = Field(MAX_ITERS, ge=1, le=MOST_ITERS)
    price: tuple[_Price, _Price] | None = None
    max_output_tokens: int | None = Field(None, ge=1)
    # An int stays one: a batch knows its finished rows by these values as JSON spells them.
    temperature: int | float | None = None
    max_change_ratio: int | float = Field(0.7, gt=0, le=1)
    prompts: SkipValidation[Prompts] = Prompts()
    allowed_models: list[str]
    rate_limiter: SkipValidation[BaseRateLimiter | None] = None
    sandbox: Sandbox
    review: Literal[True, False, "always", "unapproved"] = False
    namespace: str = "default"
    use_lessons: bool = True  # `eval` takes them away, to see what they are worth
    remembers: bool = False  # lessons go to the store, for other tasks
    conversation: SkipValidation[Conversation] = Conversation()
    listener: Listener | None = None  # of the events, in place of the graph's own stream
    clients: Clients = Field(default_factory=Clients)

    @classmethod
    def of(
        cls,
        *,
        checks: Sequence[CheckSpec] = (),
        sandbox: str | Sandbox = "bubblewrap",
        sources: Sources | None = None,
        **options: Any,
    ) -> "Settings":
        """Settings from arguments as users give them. None stands for the default."""
        options = {name: value for name, value in options.items() if value is not None}
        if isinstance(options.get("prompts"), dict):  # as a file gives them
            options["prompts"] = Prompts(**options["prompts"])
        require_kind(options.get("kind"))
        require_model(options.get("model"))
        require_model(options.get("escalate_to"))
        if not isinstance(options.get("critic"), bool):
            require_model(options.get("critic"))
        box = sandbox if isinstance(sandbox, Sandbox) else Sandbox(sandbox)
        if options.get("self_tests"):
            python_tool("pytest", box)
        allowed = os.environ.get("REFLECTION_GRAPH_ALLOWED_MODELS", "").split(",")
        allowed = texts("allowed_models", options.get("allowed_models", allowed))
        built: dict[str, Any] = {
            "checks": build_checks(checks, box),
            "criteria": texts("criteria", options.get("criteria")),
            "documents": texts("documents", options.get("documents")),
            "sandbox": box,
            "allowed_models": [name.strip() for name in allowed],
            "retrieve": None if sources is None else Retrieve(sources),
        }
        require_size("The list of documents", sum(map(len, built["documents"])))
        return _validated(cls, options | built)

    @property
    def limits(self) -> dict[str, Any]:
        return {name: most for name in Limits.model_fields if (most := getattr(self, name))}

    @property
    def has_critic(self) -> bool:
        return self.critic is not False and self.critic != "none"

    @property
    def has_checks(self) -> bool:
        return bool(self.checks or self.derive_checks or self.self_tests or self.retrieve)

    @property
    def most_drafts(self) -> int:
        """`max_iters` holds for each writer."""
        return self.max_iters * (2 if self.escalate_to else 1)

    def is_strong(self, spec: object) -> bool:
        """Two chat models with the same fields are equal, yet need not be the same."""
        same = spec == self.escalate_to if isinstance(spec, str) else spec is self.escalate_to
        return same and spec is not None

    def with_overrides(self, **changes: Any) -> "Settings":
        return self.model_copy(update=changes)

    def overrides(self, context: object) -> dict[str, Any]:
        """What a run's context sets. Of a parent graph's own context, only what suits us too."""
        if isinstance(context, Context):
            return self._allowed(given(context))
        chosen: dict[str, Any] = {}
        if isinstance(context, Mapping):
            for key in (*Limits.model_fields, "model", "critic"):
                with suppress(SetupError):
                    chosen |= self._allowed(given({key: context.get(key)}))
        return chosen

    def _allowed(self, chosen: dict[str, Any]) -> dict[str, Any]:
        allowed = [*self.allowed_models, self.model or default_spec(), self.critic]
        names = list(dict.fromkeys(spec for spec in allowed if isinstance(spec, str)))
        for role, choices in (("model", names), ("critic", [*names, "none"])):
            if role in chosen and chosen[role] not in choices:
                raise SetupError(
                    f"The {role} {chosen[role]!r} is not allowed here. Choose from {choices}, "
                    "or add it to allowed_models (REFLECTION_GRAPH_ALLOWED_MODELS)."
                )
        return chosen

    @property
    def stored(self) -> dict[str, Any]:
        """The part that a thread keeps."""
        named = {"model": self.model, "critic": self.critic if self.has_critic else "none"}
        built = {role: spec for role, spec in named.items() if isinstance(spec, str)}
        return self.limits | built
