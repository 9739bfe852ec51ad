"""Reads a function's source, for the calls that it makes and what is known of their arguments. Nothing is run."""

import ast
import inspect
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

UNKNOWN = "\0"  # stands for a value, or a part of a text, that only running the code would tell


class Source:
    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.nodes: list[ast.AST] = []
        with suppress(OSError, SyntaxError):
            lines, first = inspect.getsourcelines(function.__code__)
            opening = "if True:\n" if lines[0][0].isspace() else "\n"  # a method, or a nested function
            self.nodes = list(ast.walk(ast.increment_lineno(ast.parse(opening + "".join(lines)), first - 2)))
        self._outer = dict(function.__globals__)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                self._outer[name] = cell.cell_contents
        self._outer |= dict.fromkeys((*function.__code__.co_varnames, *function.__code__.co_cellvars), UNKNOWN)

    @property
    def calls(self) -> list[ast.Call]:
        found = (node for node in self.nodes if isinstance(node, ast.Call))
        return sorted(found, key=lambda call: (call.lineno, call.col_offset))

    def assigned(self, name: str) -> Iterator[ast.expr]:
        for node in self.nodes:
            match node:
                case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(ast.Name(target), _, ast.expr() as value):
                    yield from [value] if target == name else ()

    def value(self, node: ast.AST, within: tuple[str, ...] = ()) -> Any:
        """Give a literal, a global, a variable of the environment or a text made of those, or else UNKNOWN."""
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                if name not in within and len(values := list(self.assigned(name))) == 1:
                    return self.value(values[0], (*within, name))
                return self._outer.get(name, UNKNOWN)
            case ast.Attribute(owner, name) if isinstance(held := self.value(owner, within), ModuleType):
                return vars(held).get(name, UNKNOWN)
            case ast.List(items) | ast.Tuple(items):
                return [self.value(item, within) for item in items]
            case ast.FormattedValue(inner):
                return self.value(inner, within)
            case ast.JoinedStr(pieces):
                return "".join(as_text(self.value(piece, within)) for piece in pieces)
            case ast.BinOp(left, ast.Add(), right):
                return as_text(self.value(left, within)) + as_text(self.value(right, within))
            case ast.Subscript(owner, ast.Constant(str(name))) if self.value(owner, within) is os.environ:
                return os.environ.get(name, UNKNOWN)
            case ast.Call(called, [ast.Constant(str(name)), *default]) if ast.unparse(called).endswith(
                ("getenv", "environ.get")
            ):
                return os.environ.get(name, self.value(default[0], within) if default else UNKNOWN)
        return UNKNOWN

    def arguments(self, call: ast.Call) -> dict[int | str | None, Any]:
        """Give the call's arguments, by place or by name."""
        given = [*enumerate(call.args), *((keyword.arg, keyword.value) for keyword in call.keywords)]
        return {key: self.value(node) for key, node in given}


def as_text(value: Any) -> str:
    return str(value) if isinstance(value, str | int | PurePath) else UNKNOWN


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))
