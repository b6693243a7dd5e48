"""Libraries that are handed these arrays."""

import numpy as np
import pandas as pd
from support.scripts import ROOT, run_python

import glkernel.numpy as xp


def test_scipy_and_scikit_learn_compute_on_the_device():
    printed = run_python(ROOT / "examples/scipy_and_sklearn.py").stdout
    assert printed.count("agrees with numpy: glkernel.numpy.ndarray") == 9


def test_pandas_and_matplotlib_get_the_values(default_device):
    from matplotlib.figure import Figure

    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    a = xp.asarray(values) + 1
    frame = pd.DataFrame(a)
    frame["extra"] = a[:, 0]
    assert frame.to_numpy().tolist() == [[1, 2, 3, 1], [4, 5, 6, 4]]
    assert (pd.Series(a[0]).dtype, frame["extra"].dtype) == (np.float32, np.float32)
    axes = Figure().subplots()
    np.testing.assert_array_equal(axes.plot(a[0], a[1])[0].get_xydata(), values.T + 1)
    np.testing.assert_array_equal(axes.imshow(a).get_array(), values + 1)
