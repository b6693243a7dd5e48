"""How large a kernel may be. Each limit is far above what numeric code needs."""

SOURCE_LINES = 10_000  # of one function
SOURCE_CHARACTERS = 1_000_000  # of the text given to from_source
STEPS = 250_000  # expressions and statements, once helpers are inlined and tuples unrolled
CALLS = 10_000  # of helpers, once they are inlined
NESTING = 100  # blocks and helper calls inside one another
EXPRESSION_DEPTH = 250  # brackets inside one another; a long sum or product counts once
LIST_LENGTH = 1024  # also the elements of an array that is held in variables
SORTED_LENGTH = 256  # of what np.sort and np.median take
AXES = 8  # of an array
CONSTANT_BITS = 4096  # of an int worked out while compiling
