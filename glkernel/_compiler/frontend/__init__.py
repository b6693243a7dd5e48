"""Python source to typed IR.

The frontend is an abstract interpreter. It walks a function's syntax tree, does at once whatever is known
already (constants, tuples, which helper is called), and emits IR for the rest. `values` says what an
expression can stand for, and `joins` what happens where paths meet. `translation` starts the walk over
whenever it learns something too late, such as that a loop's variable is a float.
"""

from .captures import Captures
from .context import Dialect
from .source import Source, function_from_source, read_source
from .strings import record_compiled_strings
from .translation import ArrayType, ScalarType, Translation, signature, translate

__all__ = [
    "ArrayType",
    "Captures",
    "Dialect",
    "ScalarType",
    "Source",
    "Translation",
    "function_from_source",
    "read_source",
    "record_compiled_strings",
    "signature",
    "translate",
]
