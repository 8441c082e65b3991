"""A Gymnasium wrapper as text, such as `FrameStackObservation(stack_size=4)`."""

import ast
import re
from contextlib import suppress
from typing import Any, NamedTuple, Self

MAX_LENGTH = 1000
_FORM = re.compile(r"(?:gym(?:nasium)?\.wrappers[.:])?((?:\w[\w.]*:)?\w+)\s*(\(.*\))?", re.DOTALL)


class WrapperCall(NamedTuple):
    name: str
    """A class of `gymnasium.wrappers`, or `module:Class`."""
    args: list[Any]
    """Those after the environment."""
    kwargs: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Nothing is evaluated: the arguments are literals."""
        if len(text) <= MAX_LENGTH and (match := _FORM.fullmatch(text.strip())):
            with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                call = ast.parse(f"_{match[2] or '()'}", mode="eval").body
                if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                    kwargs = {str(k.arg): ast.literal_eval(k.value) for k in call.keywords}
                    return cls(match[1], [ast.literal_eval(arg) for arg in call.args], kwargs)
        raise ValueError(
            f"should be Name or module:Name, with any arguments as Python literals, such as "
            f"FrameStackObservation(stack_size=4), in at most {MAX_LENGTH:,} characters"
        )


def checked(text: str) -> str:
    """One spelling of the call, so that two commands that mean the same compare equal."""
    name, args, kwargs = WrapperCall.parse(text)
    shown = ", ".join([*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())])
    # An infinity has no literal but one such as 1e999, so a call with one stays as it was written.
    return text.strip() if "inf" in shown else f"{name}({shown})".removesuffix("()")
