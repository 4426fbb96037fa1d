"""A user's chat model, bare or under `.bind()`: what they set on it, and copies with more set."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding

from reflection_graph.models.base import Request


def name_of(runnable: Runnable[Any, Any]) -> str:
    names = (getattr(runnable, key, None) for key in ("model_name", "model", "deployment_name"))
    return next((name for name in names if name and isinstance(name, str)), runnable.get_name())


class Given(NamedTuple):
    chat: BaseChatModel
    binding: RunnableBinding[Any, Any] | None = None

    @classmethod
    def of(cls, runnable: Runnable[Any, Any]) -> "Given | None":
        if isinstance(runnable, RunnableBinding) and isinstance(runnable.bound, BaseChatModel):
            return cls(runnable.bound, runnable)
        return cls(runnable) if isinstance(runnable, BaseChatModel) else None

    @property
    def name(self) -> str:
        return name_of(self.binding or self.chat)

    @property
    def classes(self) -> list[str]:
        return [kind.__name__ for kind in type(self.chat).__mro__]

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.binding.kwargs) if self.binding else {}

    def own(self, name: str) -> Any:
        """What the user set, in whichever of LangChain's places."""
        bound, fields = self.options, vars(self.chat)
        places = bound.get("options"), bound, fields.get("model_kwargs"), fields
        return next((place[name] for place in places if place and name in place), None)

    def limit(self, names: Iterable[str]) -> int | None:
        """Their output limit. To Ollama, one below zero means none."""
        limits = [self.options.get(name) for name in names] + [self.own(name) for name in names]
        return next((most for most in limits if isinstance(most, int) and most > 0), None)

    def temperature(self, request: Request) -> float | None:
        """Theirs, unless it is only the default of the class."""
        own: float | None = self.own("temperature")
        field = type(self.chat).model_fields.get("temperature")
        is_default = (
            field and own == field.default and "temperature" not in self.chat.model_fields_set
        )
        return request.temperature if own is None or is_default else own

    def with_overrides(self, changes: dict[str, Any]) -> Runnable[Any, Any]:
        """A copy in which these fields hold, whatever was bound under their names."""
        if not changes:
            return self.binding or self.chat

        def others(values: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if name not in changes}

        fields = vars(self.chat)
        update = {name: value for name, value in changes.items() if name in fields}
        if extra := fields.get("model_kwargs"):
            update["model_kwargs"] = others(extra)
        chat = self.chat.model_copy(update=update)
        if not self.binding:
            return chat
        bound = others(self.options)
        if "options" in bound:  # Ollama's, which take the place of the fields
            bound["options"] = bound["options"] | changes
        return self.binding.model_copy(update={"bound": chat, "kwargs": bound})
