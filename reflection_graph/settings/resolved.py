"""What the graph's builder decided, and the part of it that one run may override."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from reflection_graph.checks import build_checks
from reflection_graph.checks.linters import require_python_tool
from reflection_graph.documents.io.documents import document_list, refuse_file_names
from reflection_graph.documents.kinds import require_kind
from reflection_graph.documents.limits import require_size, text_list
from reflection_graph.errors import SetupError
from reflection_graph.models.clients import Clients, require_model
from reflection_graph.models.names import default_spec
from reflection_graph.prompts import NO_CONVERSATION, Conversation, Prompts
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.settings import forms
from reflection_graph.settings.declaration import DECLARATIONS, LIMITS, DeclaredSettings
from reflection_graph.settings.sources import SourceSearch
from reflection_graph.settings.stray import refuse_stray_demands
from reflection_graph.state import FAULT_THRESHOLD, Usage
from reflection_graph.subjects.base import Subject

_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Schema = TypeVar("_Schema", bound=BaseModel)
NO_JUDGE = "There is no critic and no check, so nothing can judge a draft. Add one."
Listener = Callable[[dict[str, Any]], None]


def _optional_field(name: str) -> Any:
    """A Pydantic field with the bounds and the help of a declared setting."""
    declaration = DECLARATIONS[name]
    constraints: dict[str, Any] = dict(declaration.form.bounds)
    if declaration.form == forms.AMOUNT:
        constraints["allow_inf_nan"] = False
    return Field(None, description=declaration.help, **constraints)


class Context(BaseModel):
    """Settings for one run. What is left empty stays as the graph was built."""

    model_config = ConfigDict(extra="allow")  # so that a stray demand is seen, and refused

    max_iters: int | None = _optional_field("max_iters")
    max_calls: int | None = _optional_field("max_calls")
    max_total_tokens: int | None = _optional_field("max_total_tokens")
    max_cost: float | None = _optional_field("max_cost")
    timeout: float | None = _optional_field("timeout")
    model: str | None = Field(None, description="One of the models that the graph allows")
    critic: str | None = Field(None, description="One of those models, or `none` for checks only")
    checks: list[str] | None = Field(None, description="Text checks, beside those of the input")
    criteria: list[str] | None = Field(None, description="Criteria, beside those of the input")


@cache
def _argument_schema() -> type[BaseModel]:
    """A Pydantic model that holds each argument to its declared form, and refuses unknown ones."""
    definitions: dict[str, Any] = {}
    for name, declaration in DECLARATIONS.items():
        python_type = declaration.form.python_type or Any
        if declaration.form == forms.PRICE:
            python_type = tuple[_Dollars, _Dollars]
        definitions[name] = python_type, _optional_field(name)
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **definitions)


def _validate(schema: type[_Schema], values: object) -> _Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name = fault["loc"][0] if fault["loc"] else ""
            faults.append(f"{name}: {fault['msg'].lower()}")
        raise SetupError(f"Bad setting {'; '.join(faults)}.") from None


def read_context(context: Context | Mapping[str, Any] | None) -> dict[str, Any]:
    """Validate a run's context, and return the values that it sets."""
    values = dict(_validate(Context, context or {}))
    refuse_stray_demands(values, "The context", taken=Context.model_fields)
    values = {key: values[key] for key in Context.model_fields}
    return {key: value for key, value in values.items() if value not in (None, "", [])}


def _build_objects(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the arguments that are more than a plain value, and build what they describe."""
    require_kind(arguments.get("kind"))
    require_model(arguments.get("model"))
    require_model(arguments.get("escalate_to"))
    if not isinstance(arguments.get("critic"), bool):
        require_model(arguments.get("critic"))

    prompts = arguments.get("prompts", Prompts())
    if isinstance(prompts, dict):  # as a file gives them
        prompts = Prompts(**prompts)
    sandbox = arguments.get("sandbox", DECLARATIONS["sandbox"].default)
    if not isinstance(sandbox, Sandbox):
        sandbox = Sandbox(sandbox)
    if arguments.get("self_tests"):
        require_python_tool("pytest", sandbox)
    from_environment = os.environ.get("REFLECTION_GRAPH_ALLOWED_MODELS", "").split(",")
    allowed = text_list("allowed_models", arguments.get("allowed_models", from_environment))
    documents = document_list(arguments.get("documents"))
    require_size("The list of documents", sum(map(len, documents)))
    refuse_file_names(documents)
    return {
        "prompts": prompts,
        "sandbox": sandbox,
        "checks": build_checks(arguments.get("checks", ()), sandbox),
        "criteria": text_list("criteria", arguments.get("criteria")),
        "documents": documents,
        "allowed_models": [name.strip() for name in allowed],
    }


class HandBack(NamedTuple):
    """An agent revises its own answers. So a run judges one, and goes on from the runs before it."""

    task_id: str
    drafts_before: int
    usage: Usage
    is_structured: bool  # only the agent can change such an answer: no fix or stronger writer may
    # Each need's text and quotation, if no tool was called since they were listed.
    needs: Sequence[Sequence[str]] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings(DeclaredSettings):
    """The declared settings, and what the package's own entry points add to them."""

    retrieve: SourceSearch | None = None  # searches `sources`
    subject: Subject = field(default_factory=Subject)
    use_lessons: bool = True  # `eval` takes them away, to measure what they gain
    shares_lessons: bool = False  # confirmed lessons go to the store, for other tasks
    # The user gave no task, so ours only says that the draft must meet its requirements.
    task_is_implied: bool = False
    conversation: Conversation = NO_CONVERSATION
    hand_back: HandBack | None = None
    listener: Listener | None = None  # gets the events, in place of the graph's own stream
    clients: Clients = field(default_factory=Clients)

    @classmethod
    def of(cls, **arguments: Any) -> "Settings":
        """Settings from arguments as users give them. None stands for the default."""
        arguments = {name: value for name, value in arguments.items() if value is not None}
        arguments |= _build_objects(arguments)
        retrieve = SourceSearch(arguments["sources"]) if "sources" in arguments else None
        valid = _validate(_argument_schema(), arguments)
        values = {name: getattr(valid, name) for name in arguments}
        values["documents"] = arguments["documents"]  # validation would lose their sources
        settings = cls(retrieve=retrieve, **values)
        if (settings.fault_threshold or 0) > settings.threshold:
            raise SetupError(
                f"fault_threshold ({settings.fault_threshold:g}) is above threshold "
                f"({settings.threshold:g}). Lower it; if the two are equal, nothing is in doubt."
            )
        if settings.samples > 1 and settings.temperature == 0:
            raise SetupError(
                "At temperature 0 all samples are the same, so that they agree shows nothing. "
                "Raise temperature, or leave it out."
            )
        return settings

    def with_overrides(self, **changes: Any) -> "Settings":
        """A copy with other values, which are not validated."""
        return replace(self, **changes)

    def with_strong_model_alone(self) -> "Settings":
        """A copy in which `escalate_to` writes from the start."""
        # `small_model` describes the cheap model, so it goes with that.
        return self.with_overrides(model=self.escalate_to, small_model=None)

    @property
    def changed(self) -> dict[str, Any]:
        """The settings that affect results and differ from their defaults, by name."""
        defaults = {name: declaration.default for name, declaration in DECLARATIONS.items()}
        defaults["prompts"] = Prompts()
        changed = {}
        for name, declaration in DECLARATIONS.items():
            value = getattr(self, name)
            is_default = value == defaults[name] or value == []
            if declaration.affects_results and not is_default:
                changed[name] = value
        return changed

    @property
    def limits(self) -> dict[str, Any]:
        """The budgets that are set, and `max_iters`."""
        return {name: getattr(self, name) for name in LIMITS if getattr(self, name)}

    @property
    def faults_below(self) -> float:
        """The probability below which the judge has found a fault, and not a doubt."""
        if self.fault_threshold is None:
            return min(FAULT_THRESHOLD, self.threshold)
        return self.fault_threshold

    @property
    def has_critic(self) -> bool:
        return self.critic is not False and self.critic != "none"

    @property
    def has_checks(self) -> bool:
        return bool(self.checks or self.derive_checks or self.self_tests or self.retrieve)

    @property
    def may_change_drafts(self) -> bool:
        return not (self.hand_back and self.hand_back.is_structured)

    @property
    def most_drafts(self) -> int:
        """How many drafts a run may take, as `max_iters` holds for each writer."""
        return self.max_iters * (2 if self.escalate_to else 1)

    def is_strong(self, spec: object) -> bool:
        """Whether `spec` names the model of `escalate_to`."""
        if isinstance(spec, str):
            return spec == self.escalate_to
        # Two chat models with the same fields are equal, yet need not be the same.
        return spec is not None and spec is self.escalate_to

    def overrides(self, context: object) -> dict[str, Any]:
        """The settings that a run's context changes.

        Under a parent graph the context is the parent's. Only its valid limits and allowed models
        are taken then, since its other values were not meant for us.
        """
        if isinstance(context, Context):
            return self._require_allowed(read_context(context))
        overrides: dict[str, Any] = {}
        if isinstance(context, Mapping):
            for key in (*LIMITS, "model", "critic"):
                with suppress(SetupError):
                    overrides |= self._require_allowed(read_context({key: context.get(key)}))
        return overrides

    def _require_allowed(self, overrides: dict[str, Any]) -> dict[str, Any]:
        """Return the overrides, unless they name a model that a run may not choose."""
        specs = [*self.allowed_models, self.model or default_spec(), self.critic]
        names = list(dict.fromkeys(spec for spec in specs if isinstance(spec, str)))
        for role, choices in (("model", names), ("critic", [*names, "none"])):
            if role in overrides and overrides[role] not in choices:
                raise SetupError(
                    f"The {role} {overrides[role]!r} is not allowed here. Choose from {choices}, "
                    "or add it to allowed_models (REFLECTION_GRAPH_ALLOWED_MODELS)."
                )
        return overrides

    @property
    def stored(self) -> dict[str, Any]:
        """The settings that a thread keeps: the limits, and the models that have a name."""
        specs = {"model": self.model, "critic": self.critic if self.has_critic else "none"}
        names = {role: spec for role, spec in specs.items() if isinstance(spec, str)}
        return self.limits | names
