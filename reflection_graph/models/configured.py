"""Reading the options that a user set on a LangChain chat model, and overriding them in a copy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding

from reflection_graph.models.base import Request


def find_model_name(runnable: Runnable[Any, Any]) -> str:
    """Return the name of the Runnable's model, or the Runnable's own name if it has none."""
    for attribute in ("model_name", "model", "model_id", "deployment_name"):
        name = getattr(runnable, attribute, None)
        if name and isinstance(name, str):
            return name
    return runnable.get_name()


class ConfiguredChat(NamedTuple):
    """A user's chat model, with the result of `.bind()` if they bound options to it."""

    model: BaseChatModel
    binding: RunnableBinding[Any, Any] | None = None

    @classmethod
    def from_runnable(cls, runnable: Runnable[Any, Any]) -> "ConfiguredChat | None":
        """Unpack a bare or bound chat model. Return None for any other Runnable."""
        if isinstance(runnable, RunnableBinding) and isinstance(runnable.bound, BaseChatModel):
            return cls(model=runnable.bound, binding=runnable)
        if isinstance(runnable, BaseChatModel):
            return cls(model=runnable)
        return None

    @property
    def name(self) -> str:
        return find_model_name(self.binding or self.model)

    @property
    def class_names(self) -> list[str]:
        """The names of the model's class and of its base classes, the most specific first."""
        return [base.__name__ for base in type(self.model).__mro__]

    @property
    def bound_options(self) -> dict[str, Any]:
        """The keyword arguments that the user passed to `.bind()`."""
        return dict(self.binding.kwargs) if self.binding else {}

    def get_option(self, name: str) -> Any:
        """Return the option's value from whichever of LangChain's places has it, or None."""
        fields = vars(self.model)
        sources_by_priority = (
            self.bound_options.get("options"),  # Ollama nests its bound options here.
            self.bound_options,
            fields.get("model_kwargs"),
            fields,
        )
        for source in sources_by_priority:
            if source and name in source:
                return source[name]
        return None

    def find_output_limit(self, names: Sequence[str]) -> int | None:
        """Return the output limit that the user set under any of these names, or None."""
        # A bound limit beats the model's own, even if the two have different names.
        bound_limits = [self.bound_options.get(name) for name in names]
        other_limits = [self.get_option(name) for name in names]
        for limit in bound_limits + other_limits:
            # To Ollama, a negative limit means no limit.
            if isinstance(limit, int) and limit > 0:
                return limit
        return None

    def choose_temperature(self, request: Request) -> float | None:
        """Return the user's temperature if they set one, and otherwise the request's."""
        temperature: float | None = self.get_option("temperature")
        field = type(self.model).model_fields.get("temperature")
        equals_class_default = field is not None and temperature == field.default
        was_passed = "temperature" in self.model.model_fields_set
        is_only_default = equals_class_default and not was_passed
        if temperature is None or is_only_default:
            return request.temperature
        return temperature

    def with_overrides(self, overrides: dict[str, Any]) -> Runnable[Any, Any]:
        """Return a copy in which these values replace whatever the user set under their names.

        If there is nothing to override, the user's own object is returned.
        """
        if not overrides:
            return self.binding or self.model

        fields = vars(self.model)
        new_fields = {name: value for name, value in overrides.items() if name in fields}
        if model_kwargs := fields.get("model_kwargs"):
            new_fields["model_kwargs"] = _omit_overridden(model_kwargs, overrides)
        model = self.model.model_copy(update=new_fields)
        if not self.binding:
            return model

        bound_options = _omit_overridden(self.bound_options, overrides)
        if "options" in bound_options:
            # Ollama ignores the model's fields if `options` is bound, so the overrides go there.
            bound_options["options"] = bound_options["options"] | overrides
        return self.binding.model_copy(update={"bound": model, "kwargs": bound_options})


def _omit_overridden(options: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in overrides}
