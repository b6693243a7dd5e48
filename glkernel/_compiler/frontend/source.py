"""Finding the text that a function was compiled from.

A file may have been edited since it was imported, so no text is trusted until compiling it gives the
function's own bytecode.
"""

from __future__ import annotations
import __future__

import ast
import functools
import inspect
import itertools
import linecache
import math
import sys
import textwrap
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._common.errors import CompileError, LimitError
from glkernel._common.intrinsics import thread

from . import limits, magics, strings
from .diagnostics import report

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# In a function's globals: {file name: (text, ...)}, the texts that it and its neighbours may come from.
TEXTS = "__glkernel_texts__"

_FROM_SOURCE = (
    "pass the function's text to gk.from_source(), define it in a file, "
    "or keep the string that exec() ran in a variable until the kernel is made."
)
_sources: dict[int, Source] = {}
_warnings_lock = threading.Lock()
_serials = itertools.count(1)


@dataclass(frozen=True, eq=False)
class Source:
    """A function's syntax tree, and the whole file or cell around it."""

    file: str
    text: str
    lines: tuple[str, ...]
    node: FunctionNode

    def span(self, node: Any, function: str, caller: ir.Span | None = None) -> ir.Span:
        """The first line of `node`."""
        text = self.lines[node.lineno - 1]
        start = node.col_offset
        end = node.end_col_offset if node.end_lineno == node.lineno else len(text.rstrip().encode())
        if not text.isascii():  # The parser counts UTF-8 bytes.
            start, end = (len(text.encode()[:offset].decode(errors="ignore")) for offset in (start, end))
        return ir.Span(self.file, node.lineno, start, end, text, function, caller)


def read_source(function: Callable[..., Any]) -> Source:
    """The source of a kernel's function. Also keeps its helpers' files as they are now."""
    if not isinstance(function, FunctionType):
        raise TypeError(f"a kernel is made from a def or a lambda, not from {type(function).__name__}")
    source = source_of(function)
    _keep_helper_texts(function)
    return source


def source_of(function: FunctionType) -> Source:
    code = function.__code__
    source = _sources.get(id(code))
    if source is None:
        source = _sources[id(code)] = _find(function)
        weakref.finalize(code, _sources.pop, id(code), None)
    return source


def _find(function: FunctionType) -> Source:
    code = function.__code__
    texts_seen = False
    for text in _candidate_texts(function):
        texts_seen = True
        parsed = _parse(text, code.co_flags & __future__.annotations.compiler_flag)
        node = parsed.locate(code) if parsed else None
        if parsed and node:
            source = Source(code.co_filename, text, parsed.lines, node)
            _require_size(source, code.co_name)
            return source
    where = ir.Span(code.co_filename, code.co_firstlineno, function=code.co_name)
    if texts_seen and not code.co_filename.startswith("<"):
        message = f"the source of '{code.co_name}' has changed since Python loaded it"
        raise CompileError(report(message, where, "reload the module, or restart Python."))
    raise CompileError(report(f"Python has kept no source for '{code.co_name}'", where, _FROM_SOURCE))


def _require_size(source: Source, name: str) -> None:
    lines = (source.node.end_lineno or source.node.lineno) - source.node.lineno + 1
    if lines > limits.SOURCE_LINES:
        message = f"'{name}' has {lines:,} lines; the limit is {limits.SOURCE_LINES:,}"
        raise LimitError(report(message, source.span(source.node, name), "split it into several kernels."))


def _candidate_texts(function: FunctionType) -> Iterator[str]:
    file = function.__code__.co_filename
    yield from function.__globals__.get(TEXTS, {}).get(file, ())
    for refresh in (False, True):
        if refresh:
            linecache.checkcache(file)
        if lines := linecache.getlines(file, function.__globals__):
            yield "".join(lines)
    with suppress(OSError):  # From Python 3.13, this knows what was typed at the prompt.
        yield "".join(inspect.findsource(function.__code__)[0])
    if file == "<string>":  # Before Python 3.13, the text of `python -c` is only in the command line.
        for flag, argument in itertools.pairwise([*sys.orig_argv, ""]):
            if flag.startswith("-") and "c" in flag:
                yield (command := flag.partition("c")[2] or argument)
                yield textwrap.dedent(command)  # as Python 3.14 runs it
    if file.startswith("<"):
        yield from magics.texts()
        yield from strings.texts(function.__code__, function.__globals__)


def _keep_helper_texts(function: FunctionType) -> None:
    pending, seen = [function], {function}
    while pending:
        current = pending.pop()
        file, namespace = current.__code__.co_filename, current.__globals__
        if file not in namespace.get(TEXTS, {}) and (lines := linecache.getlines(file, namespace)):
            namespace.setdefault(TEXTS, {})[file] = ("".join(lines),)
        names = {name for code in nested_code(current.__code__) for name in code.co_names}
        found = [namespace.get(name) for name in names]
        modules = [vars(value) for value in found if isinstance(value, ModuleType)]
        for value in found + [module.get(name) for module in modules for name in names]:
            if isinstance(value, FunctionType) and value not in seen and not is_installed(value.__globals__):
                seen.add(value)
                pending.append(value)


def is_installed(namespace: dict[str, Any]) -> bool:
    """Whether a module, given by its globals, is a library rather than the user's own."""
    package, file = str(namespace.get("__name__")).partition(".")[0], str(namespace.get("__file__"))
    if package == "__main__":
        return False
    if package == "glkernel" or "site-packages" in file or "dist-packages" in file:
        return True
    return package in sys.stdlib_module_names and (file == "None" or file.startswith(sys.base_prefix))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of every function defined inside it."""
    pending = [code]
    while pending:
        code = pending.pop()
        yield code
        pending.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))


@functools.lru_cache(maxsize=8)
def _parse(text: str, flags: int) -> _Parsed | None:
    try:
        return _Parsed(text, flags)
    except (SyntaxError, ValueError):
        return None
    except (RecursionError, MemoryError):
        raise _too_deep() from None


def _too_deep() -> LimitError:
    return LimitError("the source is nested too deeply for Python's parser\nFix: split up its longest lines.")


def _compile(source: str | ast.Module, flags: int) -> Any:
    with _warnings_lock, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python has already given them once.
        return compile(source, "<kernel>", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


class _Parsed:
    """A text, with the functions that compiling it gives."""

    def __init__(self, text: str, flags: int) -> None:
        self.text, self.flags = text, flags
        self.lines = tuple(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"))
        self.tree = _compile(text, ast.PyCF_ONLY_AST)
        self.nodes = _functions(self.tree)
        self.codes = list(nested_code(_compile(text, flags)))

    def locate(self, code: CodeType) -> FunctionNode | None:
        """The definition that compiles to `code`, preferring one that is still on the same line."""
        matches = [other for other in self.codes if _same_code(code, other)]
        matches = matches or self._matches(_as_a_notebook_does(self.tree, code), code)
        if not matches:
            return None
        nearest = min(matches, key=lambda other: abs(other.co_firstlineno - code.co_firstlineno))
        nodes = [node for node in self.nodes if _heading(node) == (nearest.co_name, nearest.co_firstlineno)]
        return nodes[0] if len(nodes) == 1 else self._locate_lambda(code)

    def _matches(self, modules: list[ast.Module], code: CodeType) -> list[CodeType]:
        found = []
        for module in modules:
            with suppress(SyntaxError):  # Not every statement may stand inside a function.
                found += [
                    other for other in nested_code(_compile(module, self.flags)) if _same_code(code, other)
                ]
        return found

    def _locate_lambda(self, code: CodeType) -> FunctionNode | None:
        """Tell apart lambdas that share a line, by compiling them with a line number each."""
        tree = _compile(self.text, ast.PyCF_ONLY_AST)
        originals = {}
        for line, (copy, node) in enumerate(zip(_functions(tree), self.nodes, strict=True), len(self.lines)):
            if isinstance(copy, ast.Lambda):
                # The body moves too, or Python 3.12 compiles an instruction for the change of line.
                ast.increment_lineno(copy, line + 1 - copy.lineno)
                originals[line + 1] = node
        compiled = self._matches([tree, *_as_a_notebook_does(tree, code)], code)
        matches = [originals[other.co_firstlineno] for other in compiled]
        return min(matches, key=lambda node: abs(node.lineno - code.co_firstlineno), default=None)


def _as_a_notebook_does(tree: ast.Module, code: CodeType) -> list[ast.Module]:
    """A cell's statements are compiled one by one, or by `%%timeit` inside a function.

    Either changes the bytecode with which a function reads the cell's names.
    """
    if code.co_filename != "<magic-timeit>":
        return [ast.Module([statement], []) for statement in tree.body]
    module: Any = ast.parse(f"def inner({', '.join(code.co_freevars)}): pass")
    module.body[0].body += tree.body
    return [module]


def _functions(tree: ast.AST) -> list[FunctionNode]:
    return [node for node in ast.walk(tree) if isinstance(node, FunctionNode)]


def _heading(node: FunctionNode) -> tuple[str, int]:
    if isinstance(node, ast.Lambda):
        return "<lambda>", node.lineno
    return node.name, min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])


def _same_code(loaded: CodeType, compiled: CodeType) -> bool:
    if loaded.co_name != compiled.co_name:
        return False
    if any("@pytest_ar" in code.co_names for code in nested_code(loaded)):
        # pytest has rewritten the asserts, which leaves only the place and the names to compare.
        return loaded.co_firstlineno == compiled.co_firstlineno and set(compiled.co_names) <= {
            *loaded.co_names,
            "AssertionError",
        }
    return _fingerprint(loaded) == _fingerprint(compiled)


def _fingerprint(code: Any) -> object:
    if isinstance(code, frozenset):
        return sorted(map(repr, code))
    if not isinstance(code, CodeType):
        return code if type(code) is int else repr(code)
    constants = [_fingerprint(constant) for constant in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants


def function_from_source(text: str) -> FunctionType:
    """Run `text` as a module that has `thread`, `math`, `np` and `gk`, and return its last function."""
    if not isinstance(text, str):
        raise TypeError(f"from_source takes the text of a function, not {type(text).__name__}")
    if len(text) > limits.SOURCE_CHARACTERS:
        raise LimitError(
            f"the source has {len(text):,} characters; the limit is {limits.SOURCE_CHARACTERS:,}"
        )
    text = textwrap.dedent(text)
    file = f"<source {next(_serials)}>"
    try:
        code = compile(text, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise _syntax_error(error, file) from None
    except ValueError as error:
        raise CompileError(f"the source is not Python: {error}") from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    parsed = _parse(text, 0)
    names = [node.name for node in parsed.tree.body if isinstance(node, ast.FunctionDef)] if parsed else []
    if not names:
        raise CompileError(
            "the source defines no function\nFix: write the kernel with def, at the top level."
        )
    namespace: dict[str, Any] = {"thread": thread, "math": math, "np": np, "gk": sys.modules["glkernel"]}
    namespace.update({"__name__": "<source>", TEXTS: {file: (text,)}})
    exec(code, namespace)
    function = inspect.unwrap(namespace.get(names[-1]), stop=inspect.isfunction)  # type: ignore[arg-type]
    if not isinstance(function, FunctionType):
        raise CompileError(f"'{names[-1]}' is no longer a function once the source has run")
    # Tracebacks and debuggers look here.
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    weakref.finalize(function, linecache.cache.pop, file, None)
    return function


def _syntax_error(error: SyntaxError, file: str) -> CompileError | LimitError:
    column, text = (error.offset or 1) - 1, (error.text or "").rstrip("\n")
    end = (error.end_offset or 0) - 1 if error.end_lineno == error.lineno else len(text)
    span = ir.Span(file, error.lineno or 1, column, max(end, column + 1), text)
    if error.msg.startswith("too many") and ("nested" in error.msg or "indentation" in error.msg):
        return LimitError(report(f"{error.msg} for Python's parser", span, "nest the code less deeply."))
    return CompileError(report(error.msg, span, "correct the Python syntax."))
