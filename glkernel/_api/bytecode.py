"""What a function's code names outside itself. Pipelines watch that, and pickles carry it."""

from __future__ import annotations

import dis
import functools
from dataclasses import dataclass, field
from types import CodeType

from glkernel._compiler.frontend.source import nested_code

#: A variable and the attributes that are read straight from it: `np.linalg.norm`.
Path = tuple[str, ...]

_READS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_WRITES_ATTRIBUTE = {"STORE_ATTR": "__setattr__", "DELETE_ATTR": "__delattr__"}
_USES_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS", "STORE_GLOBAL", "DELETE_GLOBAL")
_NAMES_NOTHING_IT_READS = ("MATCH_CLASS", "LOAD_BUILD_CLASS")


@dataclass
class Uses:
    """Of a code object and those nested in it. Each dict is an ordered set."""

    globals: dict[Path, None] = field(default_factory=dict)
    cells: dict[Path, None] = field(default_factory=dict)
    attributes: dict[str, None] = field(default_factory=dict)
    #: The arguments of `__import__` for each import statement: name, names and level.
    imports: list[tuple[str, tuple[str, ...] | None, int]] = field(default_factory=list)
    strings: dict[str, None] = field(default_factory=dict)
    calls: bool = False
    #: Whether it has an `is True` or an `is False`.
    singles_out_bools: bool = False
    #: Whether it uses `type` other than in `type(self)`.
    asks_types: bool = False
    #: Whether `globals`, `cells` and `attributes` are all that its instructions look up.
    complete: bool = True


def uses(code: CodeType) -> Uses:
    return _uses(code, id(code))


@functools.lru_cache(maxsize=1024)
def _uses(code: CodeType, _: int) -> Uses:
    """By identity too, since comparing code objects is slow."""
    found = Uses()
    for inner in nested_code(code):
        found.strings |= {text: None for text in inner.co_consts if isinstance(text, str)}
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in _USES_GLOBAL:
                found.globals[_path(steps, index)] = None
                found.asks_types |= step.argval == "type" and not _is_call_on_self(steps, index)
            elif step.opname.endswith("DEREF"):  # `dis.hasfree` leaves LOAD_DEREF out in Python 3.14.
                if step.argval in code.co_freevars:
                    found.cells[_path(steps, index)] = None
            elif step.opname in (*_READS_ATTRIBUTE, "LOAD_SUPER_ATTR", "IMPORT_FROM"):
                found.attributes[step.argval] = None
            elif step.opname in _WRITES_ATTRIBUTE:
                found.attributes |= {step.argval: None, _WRITES_ATTRIBUTE[step.opname]: None}
            elif step.opname == "IMPORT_NAME":
                found.imports.append((step.argval, steps[index - 1].argval, steps[index - 2].argval))
                found.complete = False
            elif step.opcode in dis.hasname or step.opname in _NAMES_NOTHING_IT_READS:
                found.complete = False
            elif step.opname == "IS_OP":
                found.singles_out_bools |= any(map(_is_bool, steps[index - 2 : index]))
            found.calls |= step.opname.startswith("CALL")
    return found


def _is_bool(step: dis.Instruction) -> bool:
    return step.opname == "LOAD_CONST" and isinstance(step.argval, bool)


def _is_call_on_self(steps: list[dis.Instruction], index: int) -> bool:
    return steps[index + 1].argval == "self" and "CALL" in steps[index + 2].opname


def _path(steps: list[dis.Instruction], start: int) -> Path:
    end = start + 1
    while steps[start].opname.startswith("LOAD") and steps[end].opname in _READS_ATTRIBUTE:
        end += 1
    return tuple(step.argval for step in steps[start:end])
