"""`gk.export`: a kernel or pipeline as an ES module."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from glkernel._api.kernel import Kernel, Shape, specialise
from glkernel._api.pipeline.decorator import Pipeline, record_for_any_size
from glkernel._common.files import JS
from glkernel._common.version import __version__
from glkernel._compiler.frontend import ArrayType
from glkernel._ir.target.profile import PROFILES, WEB_PROFILES
from glkernel._launch.launcher import result_shape

from .answers import with_answers
from .default_shape import default_shape
from .images import image_form
from .pipelines import ExportedPipeline
from .plan import build_plan
from .signature import CallSignature
from .tiers import Usage, compile_tiers, is_wide

_BUNDLES = JS / "bundles"
_DECLARATIONS = {".js": ".d.ts", ".mjs": ".d.mts"}


def export(
    kernel_or_pipeline: Kernel | Pipeline,
    path: str | os.PathLike[str],
    *example_args: Any,
    shape: Shape | None = None,
    profile: str = "webgl1",
) -> None:
    """Write one ES module with no dependencies, and its TypeScript declarations beside it.

    This needs no GL. Captured values are written as they are now. The module carries known answers
    for made-up calls, with which it tests the visitor's device.

    Args:
        path: where the module goes; it ends in ".js" or ".mjs".
        example_args: one call's arguments. They fix dtypes and ranks; sizes and values stay free,
            except static arguments and the lengths that a kernel needs as constants.
        shape: an example of the launch shape, which fixes its rank. Without one, the module works out
            the kernel's default shape for calls that give none. A pipeline takes none.
        profile: "webgl1" uses what the visitor's device has, down to bare WebGL 1.
            "webgl1-minimal" never uses an extension. "webgl2" needs WebGL 2.
    """
    module = Path(path)
    if module.suffix not in _DECLARATIONS:
        raise ValueError(f"path must end in .js or .mjs, but is {str(module)!r}")
    if profile not in WEB_PROFILES:
        reason = ", which no browser has" * (profile in PROFILES)
        raise ValueError(
            f"profile must be one of {', '.join(map(repr, WEB_PROFILES))}, not {profile!r}{reason}"
        )
    steps = None
    if isinstance(kernel_or_pipeline, Kernel):
        signature, usages = _describe_kernel(kernel_or_pipeline, example_args, shape)
    elif isinstance(kernel_or_pipeline, Pipeline):
        signature, steps = _describe_pipeline(kernel_or_pipeline, example_args, shape)
        usages = steps.usages
    else:
        raise TypeError(f"export takes a @gk.kernel or a @gk.pipeline, not {kernel_or_pipeline!r}")
    tiers, tests = with_answers(compile_tiers(usages, PROFILES[profile]), usages)
    extra = {"pipeline": steps.to_json()} if steps else {}
    parts = ["pixels"] * (signature.colour or signature.takes_images) + ["replay"] * bool(extra)
    plan = signature.to_json() | extra | build_plan(tiers, tests, PROFILES[profile])
    kernels = [test.sample.usage.kernel for found in tests.values() for test in found]
    kernels += [usage.kernel for usage in usages]
    if signature.is_wide or (steps and steps.is_wide) or any(map(is_wide, kernels)):
        parts.append("wide")
        plan["scalars"] = [[(s.name, s.type.value) for s in usage.kernel.scalars] for usage in usages]
    texts = {
        module: _module_text(plan, parts),
        module.with_suffix(_DECLARATIONS[module.suffix]): signature.declarations(),
    }
    module.parent.mkdir(parents=True, exist_ok=True)
    for destination, text in texts.items():
        destination.write_bytes(text.encode(errors="backslashreplace"))


def _describe_kernel(
    kernel: Kernel, examples: tuple[Any, ...], shape: Shape | None
) -> tuple[CallSignature, list[Usage]]:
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
    return signature, [Usage(compiled, extents, given, tuple(arguments.scalars))]


def _describe_pipeline(
    pipeline: Pipeline, examples: tuple[Any, ...], shape: Shape | None
) -> tuple[CallSignature, ExportedPipeline]:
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
    return signature, steps


def _module_text(plan: dict[str, Any], parts: list[str]) -> str:
    # The user's words appear only inside JSON strings. Escaping these two lets a page inline the module.
    data = json.dumps(plan, separators=(",", ":"), allow_nan=False)
    data = data.replace("</", "<\\/").replace("<!--", "\\u003c!--")
    runtime = "".join((_BUNDLES / f"{name}.js").read_text("utf-8") for name in ["module", *parts])
    features = ", ".join(f"{name}: gk_{name}" for name in parts)
    return (
        f"// Written by glkernel {__version__}. Change the Python and export again, not this file.\n"
        f"{runtime}const plan = {data};\n"
        f"export default (gl) => gk_instantiate(plan, gl, {{ {features} }});\n"
    )
