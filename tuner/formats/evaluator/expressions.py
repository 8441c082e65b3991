"""Evaluating expressions."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from tuner.errors import InputError
from tuner.formats.evaluator.operations import function_for, method_for, operate, scalar
from tuner.formats.evaluator.values import SPOILED, Allowance, Outside, Unreadable


class Expressions:
    def __init__(self) -> None:
        self.variables: dict[str, Any] = {"__name__": "config"}
        self.allowance = Allowance()

    def attempt(self, node: ast.expr) -> Any:
        """Its value, or else an `Unreadable`."""
        try:
            return self.value(node)
        except Unreadable as unreadable:
            # What a call was given is spoiled already, and text shares nothing.
            if not isinstance(node, ast.Call | ast.Compare | ast.JoinedStr | ast.Name):
                unreadable.aliases += self.values_named_in([node])
            return unreadable

    def values_named_in(self, nodes: Iterable[ast.AST]) -> list[Any]:
        parts = [part for node in nodes for part in ast.walk(node)]
        self.allowance.spend(len(parts))
        return [self.variables.get(part.id) for part in parts if isinstance(part, ast.Name)]

    def value(self, node: ast.expr) -> Any:
        self.allowance.spend()
        with at_line(node.lineno):
            value = self._evaluate(node)
        if isinstance(value, Unreadable):
            raise value
        return value

    def container(self, node: ast.expr) -> Any:
        """A dict or a list that is still known in full."""
        value = self.value(node)
        if isinstance(value, Outside):
            raise Unreadable(node.lineno, f"{value.name:.80} has no value in this file")
        if isinstance(value, dict) and SPOILED in value:
            raise value[SPOILED]
        return value

    def spoil(self, values: Iterable[Any], unreadable: Unreadable) -> None:
        for container in list(self.allowance.walk(list(values))):
            if isinstance(container, dict):
                container.setdefault(SPOILED, unreadable)
            elif isinstance(container, list):
                container[:] = [unreadable] * max(len(container), 1)

    def is_unreadable(self, name: str) -> bool:
        return isinstance(self.variables.get(name), Unreadable)

    def give_up(self, node: ast.AST, unreadable: Unreadable) -> None:
        """Spoil whatever running `node` might change."""
        raise NotImplementedError

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return scalar(value)
            case ast.Name(name):
                return self.variables.get(name, Outside(name, node.lineno))
            case ast.List(items):
                return self._items(items)
            case ast.Tuple(items):
                return tuple(self._items(items))
            case ast.Dict(keys, values):
                return self._dict(
                    (k and scalar(self.value(k)), k, v) for k, v in zip(keys, values, strict=True)
                )
            case ast.Attribute(owner, name):
                if isinstance(outside := self.value(owner), Outside):
                    return Outside(f"{outside.name:.200}.{name}", node.lineno)
                return _item(outside, name)
            case ast.Subscript(owner, key):
                return _item(self.container(owner), scalar(self.value(key)))
            case ast.UnaryOp(op, operand):
                return operate(op, [self.value(operand)], self.allowance)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return operate(op, [self.value(left), self.value(right)], self.allowance)
            case ast.BoolOp(op, [*firsts, last]):
                tried = (self.container(first) for first in firsts)
                settled = [*islice((v for v in tried if bool(v) == isinstance(op, ast.Or)), 1)]
                return settled[0] if settled else self.value(last)
            case ast.IfExp(test, yes, no):
                return self.value(yes if scalar(self.value(test)) else no)
            case ast.JoinedStr(parts):
                texts = [str(scalar(self.value(part))) for part in parts]
                self.allowance.spend(sum(map(len, texts)))
                return "".join(texts)
            case ast.FormattedValue(inner, -1, None):
                return self.value(inner)
            case ast.Call():
                return self._call(node)
        unreadable = Unreadable(node.lineno, "this kind of expression is not evaluated")
        self.give_up(node, unreadable)
        return unreadable

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items += operate(ast.Mult(), [list(self.container(node.value)), 1], self.allowance)
            else:
                items.append(self.attempt(node))
        return items

    def _dict(self, entries: Iterable[tuple[Any, object, ast.expr]]) -> dict[Any, Any]:
        """Each entry has its key, None if it is a `**`, and its value."""
        result: dict[Any, Any] = {}
        for key, is_keyed, node in entries:
            if is_keyed is None:
                result |= operate(ast.BitOr(), [{}, self.container(node)], self.allowance)
            else:
                result[key] = self.attempt(node)
        return result

    def _call(self, node: ast.Call) -> Any:
        try:
            with at_line(node.lineno):
                args = self._items(node.args)
                kwargs = self._dict((each.arg, each.arg, each.value) for each in node.keywords)
        except Unreadable as unreadable:  # a * or a **
            self.give_up(node, unreadable)
            raise
        owner = self.attempt(node.func.value) if isinstance(node.func, ast.Attribute) else None
        if isinstance(node.func, ast.Attribute) and not isinstance(owner, Outside):
            function = method_for(owner, node.func.attr, self.allowance)
        else:
            name = self.attempt(node.func)
            function = function_for(name, self.allowance) if isinstance(name, Outside) else None
        try:
            with at_line(node.lineno):
                if function is None:
                    raise ValueError(f"{ast.unparse(node.func):.80} would have to be run")
                return function(*args, **kwargs)
        except Unreadable as unreadable:
            if function is None or not isinstance(owner, Outside | None):
                self.spoil([owner, args, kwargs], unreadable)
                for part in ast.walk(node):  # it may call the file's own functions
                    if isinstance(part, ast.Name) and self.is_unreadable(part.id):
                        self.give_up(ast.Call(part, [], []), unreadable)
            raise


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Makes an `Unreadable` of what Python would raise there."""
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"Line {line} is nested too deeply.") from None
    except KeyError as error:
        raise Unreadable(line, f"there is no key {error!s:.80}") from None
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise Unreadable(line, f"{error!s:.200}") from None


def _item(container: Any, key: Any) -> Any:
    if isinstance(container, dict) and SPOILED in container:
        raise container[SPOILED]
    return container[key]
