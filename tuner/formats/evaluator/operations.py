"""The operators and functions that the evaluator knows. They raise as Python's own do."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from tuner.formats.evaluator.values import MAX_INTEGER_BITS, SPOILED, Allowance, Outside, Unreadable

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _linear_schedule(start: float, end: float, end_fraction: float) -> str:
    """Stable-Baselines3's, as RL Zoo spells it."""
    if (end, end_fraction) != (0, 1):
        raise ValueError("only a schedule that reaches zero at the end can be imported")
    return f"lin_{start}"


_OF_SCALARS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (abs, bool, float, int, max, min, str)},
    **{f.__name__: f for f in (math.ceil, math.exp, math.floor, math.log, math.log2, math.sqrt)},
    "log10": math.log10,
    "round": lambda number, digits=None: round(float(number), digits),
    "LinearSchedule": _linear_schedule,
}
_MODULES = {"", "copy", "easydict", "math", "np", "numpy", "stable_baselines3"}


def scalar(value: Any) -> Any:
    """Comparing, hashing or printing a container could take time beyond all bounds."""
    if isinstance(value, Unreadable):
        raise value
    if isinstance(value, Outside):
        return value.value()
    if not isinstance(value, int | float | str | None):
        raise TypeError(f"a {type(value).__name__} is no number or text")
    if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
        raise OverflowError(f"a whole number has more than {MAX_INTEGER_BITS} bits")
    return value


def operate(op: ast.AST, operands: list[Any], allowance: Allowance) -> Any:
    match op, operands:
        case ast.BitOr(), [dict(a), dict(b)]:
            allowance.spend(len(a) + len(b))
            return a | b
        case ast.Add(), [list() | tuple() | str() as a, b] if type(a) is type(b) is not Outside:
            allowance.spend(len(a) + len(b))
            return operator.add(a, b)
        case ast.Mult(), [list() | str() as items, int(n)] | [int(n), list() | str() as items]:
            allowance.spend(len(items) * n)
            return items * n
        case ast.Mod(), [str(), _]:
            raise TypeError("text is not formatted with %")
        case ast.Pow(), [int(base), int(power)] if abs(base) > 1 and power > MAX_INTEGER_BITS:
            raise OverflowError(f"a whole number has more than {MAX_INTEGER_BITS} bits")
    if type(op) not in _OPERATORS:
        raise TypeError("this operator is not evaluated")
    scalars = [scalar(operand) for operand in operands]
    if isinstance(op, ast.Mult | ast.Mod) and any(isinstance(x, str) for x in scalars):
        raise TypeError("this is not a number")
    return scalar(_OPERATORS[type(op)](*scalars))


def function_for(name: Outside, allowance: Allowance) -> Callable[..., Any] | None:
    def deep_copy(value: Any, *, keep_aliases: bool = True) -> Any:
        copies: dict[int, Any] = {}

        def copied(item: Any) -> Any:
            allowance.spend()
            if not keep_aliases:
                copies.pop(id(item), None)
            if id(item) not in copies and isinstance(item, dict):
                copies[id(item)] = {key: copied(part) for key, part in item.items()}
            elif id(item) not in copies and type(item) in (list, tuple):
                copies[id(item)] = type(item)(map(copied, item))
            return copies.get(id(item), item)

        return copied(value)

    def make_dict(start: Any = None, /, **more: Any) -> dict[Any, Any]:
        merged: dict[Any, Any] = operate(
            ast.BitOr(), [{} if start is None else start, more], allowance
        )
        return merged

    def make_list(items: Any = ()) -> list[Any]:
        if type(items) not in (list, tuple):
            raise TypeError("this is not a list")
        allowance.spend(len(items))
        return list(items)

    if name.last in ("ELU", "ReLU", "Sigmoid", "Tanh"):  # a layer stands for its class
        return lambda **_: name
    if name.name.rpartition(".")[0].partition(".")[0] not in _MODULES:
        return None
    if function := _OF_SCALARS.get(name.last):
        return lambda *args, **kwargs: scalar(
            function(*map(scalar, args), **{key: scalar(v) for key, v in kwargs.items()})
        )
    of_containers: dict[str, Callable[..., Any]] = {
        "EasyDict": lambda *args, **kwargs: deep_copy(
            make_dict(*args, **kwargs), keep_aliases=False
        ),
        "copy": lambda value: make_dict(value) if isinstance(value, dict) else make_list(value),
        "deepcopy": deep_copy,
        "dict": make_dict,
        "len": lambda value: len(value if isinstance(value, dict | str) else make_list(value)),
        "list": make_list,
        "print": lambda *args, **kwargs: None,
        "tuple": lambda items=(): tuple(make_list(items)),
    }
    return of_containers.get(name.last)


def method_for(owner: Any, name: str, allowance: Allowance) -> Callable[..., Any] | None:
    if type(owner) in (dict, list):
        allowance.spend(len(owner) if name == "copy" else 1)
    match owner, name:
        case (dict() | list(), "copy") | (list(), "append"):
            return getattr(owner, name)  # type: ignore[no-any-return]
        case dict(), "get" | "pop" if SPOILED not in owner:
            return lambda key, *default: getattr(owner, name)(scalar(key), *default)
        case dict(), "update":
            merge = function_for(Outside("dict", 0), allowance)
            assert merge
            return lambda *args, **kwargs: owner.update(merge(*args, **kwargs))
    return None
