"""Evaluating a module's statements."""

import ast
from typing import Any

from tuner.formats.evaluator.expressions import Expressions, at_line
from tuner.formats.evaluator.operations import operate, scalar
from tuner.formats.evaluator.values import Outside, Unreadable


class Module(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self._definitions: dict[str, ast.stmt] = {}

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            try:
                with at_line(statement.lineno):
                    self._run(statement)
            except Unreadable as unreadable:
                self.give_up(statement, unreadable)

    def give_up(self, node: ast.AST, unreadable: Unreadable) -> None:
        nodes, called = list(ast.walk(node)), set[str]()
        for each in nodes:  # which grows by the bodies of the file's own functions
            self.allowance.spend()
            if isinstance(each, ast.Name) and each.id in self._definitions.keys() - called:
                called.add(each.id)
                nodes += ast.walk(self._definitions[each.id])
        named = [self.variables.get(each.id) for each in nodes if isinstance(each, ast.Name)]
        if any(map(_may_change_containers, nodes)):
            self.spoil(named, unreadable)
        assigned = [name for each in ast.walk(node) if (name := _name_bound_by(each))]
        assigned += [name for each in nodes if isinstance(each, ast.Global) for name in each.names]
        self.variables |= dict.fromkeys(assigned, unreadable)
        unreadable.aliases += named if assigned else []

    def _run(self, statement: ast.stmt) -> None:
        line = statement.lineno
        match statement:
            case ast.Assign(targets, node):
                value = self.attempt(node)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, _, ast.expr() as node):
                self._assign(target, self.attempt(node))
            case ast.AugAssign(target, op, node):
                old = self.value(target)
                new = operate(op, [old, self.value(node)], self.allowance)
                if isinstance(old, list):  # these change in place, under all their names
                    old[:] = new
                elif isinstance(old, dict):
                    old |= new
                else:
                    self._assign(target, new)
            case ast.Delete([ast.Subscript(owner, key)]):
                del self.container(owner)[scalar(self.value(key))]
            case ast.Expr(node):
                self.attempt(node)
            case ast.If(test, body, otherwise):
                self.run(body if scalar(self.value(test)) else otherwise)
            case ast.Import(aliases):
                for alias in aliases:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.variables[alias.asname or name] = Outside(name, line)
            case ast.ImportFrom(module, aliases):
                for alias in aliases:
                    outside = Outside(f"{module}.{alias.name}", line)
                    self.variables[alias.asname or alias.name] = outside
            case ast.FunctionDef(name) | ast.ClassDef(name):
                self._definitions[name] = statement
                self.variables[name] = Unreadable(line, f"{name:.80} would have to be run")
            case ast.Assert() | ast.Pass():
                pass
            case _:
                raise Unreadable(line, "this kind of statement is not evaluated")

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Attribute(owner, name) if not isinstance(self.attempt(owner), Outside):
                self.container(owner)[name] = value
            case ast.Subscript(owner, key) if not isinstance(self.attempt(owner), Outside):
                self.container(owner)[scalar(self.value(key))] = value
            case ast.Tuple(targets) | ast.List(targets) if type(value) in (list, tuple):
                for part, item in zip(targets, list(value), strict=True):
                    self._assign(part, item)
            case _:
                raise value if isinstance(value, Unreadable) else TypeError("this is not evaluated")


def _name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.alias(name, other):
            return other or name
    return None


def _may_change_containers(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name("print" | "len" | "range" | "isinstance")):
            return False
        case ast.Call(ast.Attribute(attr="items" | "keys" | "values" | "get" | "format")):
            return False
        case ast.Attribute() | ast.Subscript():
            return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Call | ast.AugAssign)
