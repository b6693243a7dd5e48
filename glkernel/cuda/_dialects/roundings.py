"""Which calls of `math.floor`, `ceil` and `trunc` give ints in single precision.

On a GPU, numba's give floats. Its simulator gives Python's ints, and many kernels index with those. Nor can
a float32 stand in for numba's float64 where a result has to be exact. So each such call gives an int if the
kernel uses it as one, and otherwise a float.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from glkernel import _ir as ir
from glkernel._ir import walk

_Name = ir.Value | ir.LocalList

#: A float32 does these exactly on any whole numbers that it holds.
_EXACT = frozenset("copy select neg abs min max floordiv mod eq ne".split())
#: These may round. That matters only if a remainder is taken or equality is tested afterwards.
_ROUNDING = frozenset("add sub mul pow".split())
_SENSITIVE = frozenset("floordiv mod eq ne".split())
_FORGIVING = frozenset("to_float lt le gt ge".split())


def never_used_as_ints(kernel: ir.Kernel, roundings: Mapping[Hashable, Sequence[ir.Var]]) -> set[Hashable]:
    """The calls whose results, and all the ints made from them, could as well be floats."""
    if not roundings:
        return set()
    readers: dict[_Name, list[ir.Statement]] = defaultdict(list)
    varying: list[_Name] = [*kernel.scalars]
    for s in walk.statements(kernel.body):
        for value in walk.operands(s):
            readers[value].append(s)
        if isinstance(s, ir.Load) and isinstance(s.source, ir.LocalList):
            readers[s.source].append(s)
        elif isinstance(s, ir.Load | ir.Atomic):
            varying.append(s.target)
    # These may need all 32 bits, which a sum with a float would lose.
    large = _derived(readers, (name for name in varying if name.type is ir.INT))

    def needs_int(results: Sequence[ir.Var]) -> bool:
        whole = _derived(readers, results)
        steps = [(name, s) for name in whole for s in readers[name]]
        sums = (s.target for _, s in steps if isinstance(s, ir.Assign) and s.op in _ROUNDING)
        rounded = _derived(readers, sums)
        for name, s in steps:
            match s:
                case ir.Assign(op=op):
                    if op not in _EXACT | _ROUNDING | _FORGIVING or (op in _SENSITIVE and name in rounded):
                        return True
                    if op in ("add", "sub") and any(arg in large and arg not in whole for arg in s.args):
                        return True
                case ir.Load(indices=indices) | ir.Store(destination=ir.LocalList(), indices=indices):
                    if name in indices:
                        return True
                case ir.Store() | ir.Atomic() | ir.For():
                    return True
        return False

    return {call for call, results in roundings.items() if not needs_int(results)}


def _derived(readers: Mapping[_Name, Sequence[ir.Statement]], sources: Iterable[_Name]) -> set[_Name]:
    """The sources, and the ints that are computed from them with no other type between."""
    found, pending = set[_Name](), list(sources)
    while pending:
        name = pending.pop()
        if name.type is ir.INT and name not in found:
            found.add(name)
            for s in readers.get(name, ()):
                if isinstance(s, ir.Assign) or (isinstance(s, ir.Load) and s.source is name):
                    pending.append(s.target)
                elif isinstance(s, ir.Store) and isinstance(s.destination, ir.LocalList):
                    pending.append(s.destination)
    return found
