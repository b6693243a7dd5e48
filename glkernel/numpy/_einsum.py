"""`einsum`. Operands are contracted two at a time, from the left."""

from __future__ import annotations

import math
import string
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from glkernel._runtime.host import MAX_ARRAY_RANK

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import ndarray, read, result, view_of
from ._conversion import asarray, shared
from ._creation import new_shape
from ._nodes import size_of
from ._products import factors, matrix_product, product_dtype, sum_of_products, total_as
from ._shapes import reshape, transpose
from ._ufuncs import deliver
from ._views import IndexMap

__all__ = ["einsum"]

#: In the order of an implicit result, and of the ints that stand for them.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
#: `matmul` pays for the copies that it needs once each element goes into more products than this.
_REUSE = 4

#: A letter, or for an axis under an ellipsis its negative number from that one's end.
Label = str | int


class _Term(NamedTuple):
    array: ndarray
    labels: list[Label]

    def lengths(self, labels: Sequence[Label]) -> tuple[int, ...]:
        return tuple(self.array.shape[self.labels.index(one)] if one in self.labels else 1 for one in labels)

    def arranged(self, labels: Sequence[Label]) -> ndarray:
        """A view with an axis for each of these labels. Where it has one twice, that is the diagonal."""
        strides = tuple((labels.index(label), 0, 1) for label in self.labels)
        return view_of(self.array, IndexMap(new_shape(self.lengths(labels)), strides))


def _spelled(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the arrays, also where each array is followed by a list of ints."""
    if not operands or isinstance(operands[0], str):
        return operands[0] if operands else "", operands[1:]

    def letters(numbers: Sequence[Any]) -> str:
        if not all(number is ... or 0 <= number < len(_LETTERS) for number in numbers):
            raise ValueError(f"subscript is not within the valid range [0, {len(_LETTERS)})")
        return "".join("..." if number is ... else _LETTERS[number] for number in numbers)

    result = f"->{letters(operands[-1])}" if len(operands) % 2 else ""
    return ",".join(map(letters, operands[1::2])) + result, operands[:-1:2]


def _labels(subscripts: str, unnamed: int) -> list[Label]:
    before, dots, after = subscripts.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise ValueError(f"subscripts must be letters and at most one ellipsis, not {subscripts!r}")
    if unnamed < 0 or (unnamed and not dots):
        raise ValueError(f"the subscripts {subscripts!r} do not match the number of axes")
    return [*before, *range(-unnamed, 0), *after]


def _result_labels(subscripts: str | None, terms: Sequence[_Term]) -> list[Label]:
    used = [label for term in terms for label in term.labels]
    if subscripts is None:
        subscripts = "..." + "".join(letter for letter in _LETTERS if used.count(letter) == 1)
    labels = _labels(subscripts, len({label for label in used if isinstance(label, int)}))
    if len(set(labels)) < len(labels) or not set(labels) <= set(used):
        raise ValueError(f"the result's subscripts {subscripts!r} must differ, and occur in an operand")
    return labels


def _without_repeats(term: _Term) -> _Term:
    if term.lengths(term.labels) != term.array.shape:
        raise ValueError(f"axes with one subscript differ in length, in shape {views.show(term.array.shape)}")
    labels = list(dict.fromkeys(term.labels))
    return _Term(term.arranged(labels), labels)


def _summed(term: _Term, kept: Collection[Label]) -> _Term:
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in kept)
    if not axes:
        return term
    total = total_as(term.array.sum(axes, product_dtype(term.array.dtype)), term.array.dtype)
    return _Term(asarray(total), [label for label in term.labels if label in kept])


def _contracted(a: _Term, b: _Term, kept: Collection[Label]) -> _Term:
    a, b = _summed(a, {*kept, *b.labels}), _summed(b, {*kept, *a.labels})
    shared = [label for label in a.labels if label in b.labels]
    batch, inner = [one for one in shared if one in kept], [one for one in shared if one not in kept]
    rows, columns = ([label for label in term.labels if label not in shared] for term in (a, b))
    labels = [*batch, *rows, *columns]
    lengths = views.broadcast_shapes(a.lengths(shared), b.lengths(shared))
    is_reused = min(size_of(a.lengths(rows)), size_of(b.lengths(columns))) > _REUSE
    is_too_deep = len(labels) + len(inner) > MAX_ARRAY_RANK
    if inner and (is_reused or is_too_deep) and a.lengths(shared) == lengths == b.lengths(shared):
        left, right = _as_matrices(a, batch, rows, inner), _as_matrices(b, batch, inner, columns)
        shape = (*a.lengths([*batch, *rows]), *b.lengths(columns))
        return _Term(asarray(graph.reshape(matrix_product(read(left), read(right)), shape)), labels)
    # The last axis of the larger stays the last, so that a fragment's lanes share each fetch.
    larger = max(a, b, key=lambda term: size_of(term.array.shape))
    order = [*[label for label in (*labels, *inner) if label not in larger.labels], *larger.labels]
    first, second = read(a.arranged(order)), read(b.arranged(order))
    axes = tuple(map(order.index, inner))
    product = sum_of_products(first, second, axes) if inner else ew.multiply.node(first, second)
    return _Term(asarray(product), [label for label in order if label not in inner])


def _as_matrices(term: _Term, batch: list[Label], rows: list[Label], columns: list[Label]) -> ndarray:
    groups = [batch, rows, columns] if batch else [rows, columns]
    return reshape(term.arranged([*batch, *rows, *columns]), [math.prod(term.lengths(g)) for g in groups])


def einsum(*operands: Any, out: Any = None, dtype: DTypeLike | None = None, optimize: Any = False) -> Any:
    """Products summed over the subscripts that the result lacks. With nothing to sum it is a view."""
    subscripts, arrays = _spelled(operands)
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if len(inputs.split(",")) != len(arrays):
        raise ValueError(f"the subscripts {subscripts!r} are not for {len(arrays)} operands")
    given = [shared(arrays[0], dtype)] if len(arrays) == 1 else map(asarray, factors(*arrays, dtype=dtype))
    terms = [
        _Term(array, _labels(letters, array.ndim - len(letters.replace("...", ""))))
        for array, letters in zip(given, inputs.split(","), strict=True)
    ]
    labels = _result_labels(output if arrow else None, terms)
    total, *rest = map(_without_repeats, terms)
    while rest:
        term = rest.pop(0)
        total = _contracted(total, term, {*labels, *[label for later in rest for label in later.labels]})
    total = _summed(total, labels)
    found = transpose(total.array, [total.labels.index(label) for label in labels])
    if out is not None or not labels:
        return deliver(read(found), out)
    return found if len(arrays) == 1 else result(read(found))
