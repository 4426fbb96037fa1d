"""The exceptions of this package. Each message names the cause and the fix."""

FATAL = ("auth", "quota", "not_found")  # causes for which every other task would fail too


class ReflectionError(Exception):
    """Base of every error that this package raises on purpose."""


class SetupError(ReflectionError, ValueError):
    """The input or the configuration is wrong, so trying again will not help."""


class ModelError(ReflectionError):
    """A model call failed for good.

    `cause` is one of `auth`, `quota`, `not_found`, `filter`, `overflow`, `unavailable`,
    `unreadable` and `rejected`.
    """

    def __init__(self, message: str, cause: str = "rejected") -> None:
        super().__init__(message)
        self.cause = cause


class CheckError(ReflectionError):
    """A check could not judge the draft, which is not the same as the draft failing it."""


class BudgetError(ReflectionError):
    """The next step does not fit the budget, or the deadline has passed."""


class NotApprovedError(ReflectionError):
    """An agent's structured answer is held back, and there is no fallback to take its place."""

    def __init__(self, message: str, result: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.result = result
