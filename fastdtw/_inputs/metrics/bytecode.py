"""Decompilation of a two-argument, single-expression function into an expression tree, without calling it."""

import dis
from functools import lru_cache
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple


class Argument(NamedTuple):
    position: int


class Name(NamedTuple):
    name: str
    closure_index: int | None  # None for a global


class Attribute(NamedTuple):
    owner: Any
    name: str


class BinaryOperation(NamedTuple):
    symbol: str
    left: Any
    right: Any


class Call(NamedTuple):
    function: Any
    arguments: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...]


UNKNOWN = object()
_IGNORED_OPCODES = {"COPY_FREE_VARS", "NOP", "PRECALL", "PUSH_NULL", "RESUME"}
_CALL_OPCODES = {"CALL", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_KW", "CALL_METHOD"}
_OPERATOR_SYMBOLS = {"BINARY_SUBTRACT": "-", "BINARY_MULTIPLY": "*", "BINARY_POWER": "**"}  # BINARY_OP since 3.11


@lru_cache(maxsize=256)
def parse_expression(code: CodeType) -> Any:
    """Parse the returned expression into a tree whose leaves are arguments, names and constants.

    The result is `UNKNOWN` for any other signature and for any unsupported opcode, such as one of a future Python.
    """
    if code.co_argcount != 2 or code.co_kwonlyargcount or code.co_flags & (CO_VARARGS | CO_VARKEYWORDS):
        return UNKNOWN
    *body, last_instruction = dis.get_instructions(code)
    arguments = {name: Argument(position) for position, name in enumerate(code.co_varnames[:2])}
    stack: list[Any] = []
    keyword_names: tuple[str, ...] = ()
    for instruction in body:
        opcode = instruction.opname
        operand = instruction.argval
        if opcode.startswith("LOAD_FAST"):  # since Python 3.13, one instruction may load two variables
            names = operand if isinstance(operand, tuple) else [operand]
            stack += [arguments.get(name, UNKNOWN) for name in names]
        elif opcode in ("LOAD_CONST", "LOAD_SMALL_INT"):
            stack.append(operand)
        elif opcode == "LOAD_GLOBAL":
            stack.append(Name(operand, None))
        elif opcode == "LOAD_DEREF" and operand in code.co_freevars:
            stack.append(Name(operand, code.co_freevars.index(operand)))
        elif opcode in ("LOAD_ATTR", "LOAD_METHOD"):
            stack.append(Attribute(stack.pop(), operand))
        elif opcode == "BINARY_OP" or opcode in _OPERATOR_SYMBOLS:
            stack[-2:] = [BinaryOperation(_OPERATOR_SYMBOLS.get(opcode, instruction.argrepr), *stack[-2:])]
        elif opcode == "KW_NAMES":
            keyword_names = code.co_consts[instruction.arg or 0]
        elif opcode in _CALL_OPCODES:
            if opcode.endswith("_KW"):
                keyword_names = stack.pop()
            stack[-operand - 1 :] = [_build_call(stack[-operand - 1 :], keyword_names)]
            keyword_names = ()
        elif opcode not in _IGNORED_OPCODES:
            return UNKNOWN
    return stack[0] if last_instruction.opname == "RETURN_VALUE" and len(stack) == 1 else UNKNOWN


def resolve_node(node: Any, function: FunctionType) -> Any:
    """Return the current value of a constant, name or module attribute in the scope of `function`, or `UNKNOWN`."""
    if isinstance(node, Attribute):
        owner = resolve_node(node.owner, function)
        return vars(owner).get(node.name, UNKNOWN) if type(owner) is ModuleType else UNKNOWN
    if not isinstance(node, Name):
        return UNKNOWN if isinstance(node, tuple) else node
    if node.closure_index is not None and function.__closure__:
        try:
            return function.__closure__[node.closure_index].cell_contents
        except ValueError:  # the variable is unbound
            return UNKNOWN
    if type(function.__globals__) is not dict or type(function.__builtins__) is not dict:
        return UNKNOWN
    return function.__globals__.get(node.name, function.__builtins__.get(node.name, UNKNOWN))


def _build_call(nodes: list[Any], keyword_names: tuple[str, ...]) -> Call:
    """Build a call from its stack entries: the function, the positional arguments, then the keyword arguments."""
    function, *values = nodes
    positional_count = len(values) - len(keyword_names)
    keywords = tuple(zip(keyword_names, values[positional_count:], strict=True))
    return Call(function, tuple(values[:positional_count]), keywords)
