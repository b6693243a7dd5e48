"""Running the frontend's IR in the interpreter, beside the same function in plain CPython."""

import numpy as np
from support.oracle import each_thread

from glkernel import _ir as ir
from glkernel._compiler import frontend
from glkernel._ir.verify import verify
from glkernel._reference import interpret

_SCALARS = {bool: ir.BOOL, int: ir.INT, float: ir.FLOAT}


def type_of(argument):
    if isinstance(argument, np.ndarray):
        return frontend.ArrayType(argument.dtype.name, argument.ndim)
    return tuple(map(type_of, argument)) if isinstance(argument, tuple) else _SCALARS[type(argument)]


def translate(function, *arguments, rank=1, **options):
    if isinstance(function, str):
        function = frontend.function_from_source(function)
    translation = frontend.translate(function, type_of(arguments), rank, **options)
    verify(translation.kernel)
    return translation


def _leaves(arguments):
    for argument in arguments:
        yield from _leaves(argument) if isinstance(argument, tuple) else [argument]


def run(function, *arguments, shape=1, **options):
    """The kernel's outputs: one array, or a tuple of them."""
    shape = (shape,) if isinstance(shape, int) else shape
    kernel = translate(function, *arguments, rank=len(shape), **options).kernel
    arrays = [leaf for leaf in _leaves(arguments) if isinstance(leaf, np.ndarray)]
    scalars = [leaf for leaf in _leaves(arguments) if not isinstance(leaf, np.ndarray)]
    outputs = interpret(kernel, arrays, scalars, shape)
    return outputs if kernel.returns_tuple else outputs[0]


def in_python(function, *arguments, shape=1):
    """The same outputs from CPython, on float64 and Python's own ints."""
    arguments = [a.astype(object) if isinstance(a, np.ndarray) else a for a in arguments]
    return each_thread(function, arguments, shape)


def agree(function, *arguments, shape=1):
    """Assert that the IR and CPython give the same values, and the same kinds of number."""
    if isinstance(function, str):
        function = frontend.function_from_source(function)
    found, expected = run(function, *arguments, shape=shape), in_python(function, *arguments, shape=shape)
    assert isinstance(found, tuple) == isinstance(expected, tuple)
    for ours, theirs in (
        zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    ):
        assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(ours, theirs)
