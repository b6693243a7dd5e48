"""SciPy and scikit-learn on the device, through their support for the array API standard.

    python examples/scipy_and_sklearn.py

One function analyses readings from some sensors. It is run on numpy's arrays and then on glkernel's.
"""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy is imported

import numpy as np
import sklearn
from scipy import integrate, special, stats
from sklearn import metrics, naive_bayes, preprocessing

import glkernel.numpy as xp


def analyse(readings, is_faulty):
    scaled = preprocessing.MinMaxScaler().fit_transform(readings)
    model = naive_bayes.GaussianNB().fit(scaled, is_faulty)
    return {
        "scipy.stats.zscore": stats.zscore(readings),
        "scipy.stats.skew": stats.skew(readings),
        "scipy.stats.pearsonr": stats.pearsonr(readings[:, 0], readings[:, 1]).statistic,
        "scipy.special.softmax": special.softmax(readings, axis=1),
        "scipy.integrate.trapezoid": integrate.trapezoid(readings, dx=0.01, axis=0),
        "sklearn MinMaxScaler": scaled,
        "sklearn GaussianNB": model.predict_proba(scaled),
        "sklearn cosine_similarity": metrics.pairwise.cosine_similarity(readings[:50], readings),
        "sklearn r2_score": metrics.r2_score(readings[:, :3], readings[:, 3:6], multioutput="raw_values"),
    }


def main():
    rng = np.random.default_rng(0)
    is_faulty = (rng.random(1009) < 0.3).astype(np.int32)
    readings = (rng.gamma(2.0, size=(1009, 7)) + 2 * is_faulty[:, None]).astype(np.float32)

    expected = analyse(readings, is_faulty)
    with sklearn.config_context(array_api_dispatch=True):
        results = analyse(xp.asarray(readings), xp.asarray(is_faulty))

    for name, result in results.items():
        np.testing.assert_allclose(result, expected[name], rtol=1e-3, atol=1e-5)
        print(f"{name:28}agrees with numpy: {result!r}")


if __name__ == "__main__":
    main()
