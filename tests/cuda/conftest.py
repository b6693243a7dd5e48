import numpy as np
import pytest


@pytest.fixture(scope="module")
def context():
    """numba's own typing of CUDA kernels, which needs no GPU."""
    from numba.cuda.descriptor import cuda_target

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np, "row_stack", np.vstack, raising=False)  # for numba-cuda on numpy 2.5
        cuda_target.target_context.refresh()
    return cuda_target.typing_context
