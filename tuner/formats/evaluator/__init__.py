"""Python source, evaluated as data. Nothing in it is imported, called or executed.

Whatever cannot be worked out leaves an `Unreadable` in its place, and in every container that it
might have changed. That is an error only if it turns up in a value that is asked for.
"""

import ast
import warnings
from typing import Any

from tuner.errors import InputError
from tuner.formats.evaluator.statements import Module
from tuner.formats.evaluator.values import Unreadable, as_data

__all__ = ["Unreadable", "as_data", "value_of", "variables_of"]


def variables_of(source: bytes | str) -> dict[str, Any]:
    """What a module's variables would hold once it is imported. Pass each through `as_data`."""
    module = Module()
    module.run(_parsed(source, "exec").body)
    return module.variables


def value_of(expression: str) -> Any:
    return as_data(Module().attempt(_parsed(expression.strip(), "eval").body))


def _parsed(source: bytes | str, mode: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
            return ast.parse(source, mode=mode)
    except SyntaxError as error:
        raise Unreadable(error.lineno or 1, error.msg) from None
    except (RecursionError, MemoryError):
        raise InputError("It is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"It is not Python: {error}.") from None
