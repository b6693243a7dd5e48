"""numpy's functions on arrays that stay on the device, as a namespace of the Python array API standard.

    import glkernel.numpy as xp

Results and errors are numpy's, except that the default dtypes are float32 and int32. Element-wise steps,
views and a final reduction fuse into one shader. What is not here raises, and never runs on the CPU.
"""

import numpy as _np

from glkernel._api.methods import API_VERSIONS as _API_VERSIONS

from . import fft as fft
from . import linalg as linalg
from . import random as random
from ._array import absent as _absent
from ._array import ndarray as ndarray
from ._conversion import *
from ._creation import *
from ._cumulative import *
from ._data_types import *
from ._einsum import *
from ._elementwise import *
from ._histograms import *
from ._joining import *
from ._matrices import *
from ._nan import *
from ._products import *
from ._quantiles import *
from ._ranges import *
from ._rearranging import *
from ._reductions import *
from ._searching import *
from ._sets import *
from ._shapes import *
from ._signals import *
from ._sorting import *
from ._statistics import *
from ._taking import *

__array_api_version__ = _API_VERSIONS[-1]
__getattr__ = _absent(_np)
