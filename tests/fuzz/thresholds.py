"""Random programs are mostly too small for branches, speculation and fast variants. This forces them."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from unittest.mock import patch

from glkernel._compiler.codegen import branches
from glkernel._compiler.frontend import reductions
from glkernel._compiler.passes import host, lookups, rare_paths, spacers, split


@contextmanager
def lowered(device, skips_branches=True):
    runtime = device._runtime
    with ExitStack() as patches:
        patches.enter_context(
            patch.object(runtime, "target", replace(runtime.target, skips_branches=skips_branches))
        )
        patches.enter_context(patch.object(branches, "LEAST_COST", 1))
        patches.enter_context(patch.object(rare_paths, "_FEW_CALLS", 0))
        patches.enter_context(patch.object(host, "_LARGE", 1))
        patches.enter_context(patch.object(split, "_LEAST_SIZE", 1))
        patches.enter_context(patch.object(spacers, "_LONGEST_RUN", 1))
        patches.enter_context(patch.object(lookups, "_LONGEST_RUN", 1))
        patches.enter_context(patch.object(reductions, "_LONGEST_LISTED", 1))
        yield
