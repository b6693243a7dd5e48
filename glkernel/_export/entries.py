"""One function of a module: a kernel or a pipeline, with the types of its example call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from glkernel._api.kernel import Kernel, Shape, specialise
from glkernel._api.pipeline.decorator import Pipeline, record_for_any_size
from glkernel._compiler.frontend import ArrayType
from glkernel._launch.launcher import result_shape

from .default_shape import default_shape
from .images import image_form
from .pipelines import ExportedPipeline
from .plan import Json
from .signature import CallSignature
from .tiers import Usage


@dataclass(frozen=True)
class EntryPoint:
    """`usages` are the kernels that it launches. Only a pipeline has `steps`."""

    signature: CallSignature
    usages: Sequence[Usage]
    steps: ExportedPipeline | None = None

    @property
    def is_wide(self) -> bool:
        return self.signature.is_wide or bool(self.steps and self.steps.is_wide)

    def to_json(self, kernels: Sequence[int]) -> Json:
        """`kernels` has the position in the plan of each of its usages."""
        steps = {"pipeline": self.steps.to_json()} if self.steps else {}
        return self.signature.to_json() | steps | {"kernels": list(kernels)}


def describe(what: Kernel | Pipeline, examples: tuple[Any, ...], shape: Shape | None) -> EntryPoint:
    if isinstance(what, Kernel):
        return _describe_kernel(what, examples, shape)
    if isinstance(what, Pipeline):
        return _describe_pipeline(what, examples, shape)
    raise TypeError(f"export takes a @gk.kernel or a @gk.pipeline, not {what!r}")


def _describe_kernel(kernel: Kernel, examples: tuple[Any, ...], shape: Shape | None) -> EntryPoint:
    function, compiled, arguments, extents = specialise(kernel, examples, shape)
    results = tuple(ArrayType(result.dtype, compiled.rank + len(result.shape)) for result in compiled.results)
    shapes = tuple(result_shape(result, extents) for result in compiled.results)
    given = tuple(array.shape for array in arguments.arrays)
    images = tuple(
        image_form(one, (compiled, buffer)) for one, buffer in zip(given, compiled.buffers, strict=True)
    )
    signature = CallSignature(
        function,
        arguments.types(),
        results,
        compiled.returns_tuple,
        compiled.rank,
        shapes,
        images,
        compiled.precision,
        default_shape(kernel, examples) if shape is None else None,
        arguments.tables,
    )
    return EntryPoint(signature, [Usage(compiled, extents, given, tuple(arguments.scalars))])


def _describe_pipeline(pipeline: Pipeline, examples: tuple[Any, ...], shape: Shape | None) -> EntryPoint:
    if shape is not None:
        raise TypeError("a pipeline gives its launches their shapes, so export takes no shape= for it")
    function, recording, arguments = record_for_any_size(pipeline, examples)
    steps = ExportedPipeline(pipeline.__name__, recording, arguments)
    images = tuple(image_form(array.shape, None) for array in arguments.arrays)
    signature = CallSignature(
        function,
        steps.types,
        steps.results,
        recording.returns_tuple,
        None,
        steps.result_shapes,
        images,
        "full" if any(usage.kernel.precision == "full" for usage in steps.usages) else "single",
    )
    return EntryPoint(signature, steps.usages, steps)
