"""Small programs that wide numbers could disturb. Any version prints the same for them."""

import json
import re
import warnings
from pathlib import Path

import numpy as np

import glkernel as gk
from glkernel import ops, thread

FLOATS, INTS, SHORTS = np.array([0.5, 0.25, 0.1]), np.arange(2), np.full(3, 30000, np.int16)


@gk.kernel
def times(a, factor):
    return a[thread.x] * factor


def scaled(factor):
    """A pipeline that multiplies by `factor` of its arguments."""
    return gk.pipeline(lambda a, *rest: times.launch(a, factor(a, *rest), shape=a.shape))


doubled = scaled(lambda a, n: n * 2)
counted = gk.pipeline(lambda a: (a, ops.histogram(a, 2, (0, 1))[0]))

warnings.simplefilter("error")
results = {
    "dtype": scaled(lambda a: 2.0 if a.dtype == np.float32 else 3.0)(FLOATS),
    "finfo": scaled(lambda a: float(np.finfo(a.dtype).max))(FLOATS),
    "iinfo": scaled(lambda a: np.iinfo(a.dtype).max)(INTS),
    "sum in its dtype": gk.pipeline(lambda a: ops.sum(a, dtype=a.dtype))(SHORTS),
    "returned beside a histogram": counted(FLOATS)[0],
    "uint8": doubled(FLOATS, np.uint8(200)),
    "uint8 from another pipeline": gk.pipeline(lambda a: doubled.launch(a, np.uint8(200)))(FLOATS),
    "float16": doubled(FLOATS, np.float16(60000)),
    "int32": scaled(lambda a, n: 1 / (n * n))(FLOATS, np.int32(70001)),
    "int64": scaled(lambda a, n: 2**-n)(FLOATS, np.int64(3)),
    "float32": scaled(lambda a, x: x + 1e8 - 1e8)(FLOATS, np.float32(0.5)),
    "bool": scaled(lambda a, flag: flag + flag)(FLOATS, np.True_),
    "isinstance": scaled(lambda a, n: 2 if isinstance(n, int) else 3)(FLOATS, np.int64(3)),
}
if np.dtype(np.longdouble).itemsize > 8:
    results |= {
        f.__name__: f(FLOATS[:2], dtype=np.longdouble).numpy() for f in (ops.sum, ops.mean, ops.cumsum)
    }
printed = {name: [result.dtype.name, result.tolist()] for name, result in results.items()}
gk.export(counted, "counted.js", FLOATS)
printed["exported"] = sorted(set(re.findall(r'Input<"(\w+)">', Path("counted.d.ts").read_text())))
print(json.dumps(printed))
