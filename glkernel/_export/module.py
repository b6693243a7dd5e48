"""`gk.Module`, and `gk.export`, which writes a module of one function."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from glkernel._api.kernel import Kernel, Shape
from glkernel._api.pipeline.decorator import Pipeline
from glkernel._common.files import JS
from glkernel._common.version import __version__
from glkernel._ir.target.profile import PROFILES, WEB_PROFILES, Profile

from .answers import with_answers
from .entries import EntryPoint, describe
from .formulas import has_named_operations
from .long_loops import with_slices
from .packing import pack
from .plan import Json, build_plan
from .signature import RESERVED_WORDS
from .tiers import Usage, compile_tiers, is_wide

_DECLARATIONS = {".js": ".d.ts", ".mjs": ".d.mts"}
#: What `create` returns beside the functions. `await` would take an object with `then` for a promise.
_MEMBERS = ("canvas", "dispose", "gl", "route", "then", "__proto__")


class Module:
    """Several kernels and pipelines as one ES module, with one runtime and one WebGL context.

    Args:
        profile: as for `export`.
    """

    def __init__(self, profile: str = "webgl1") -> None:
        self._profile = _web_profile(profile)
        self._entries: dict[str, EntryPoint] = {}

    def add(
        self,
        kernel_or_pipeline: Kernel | Pipeline,
        *example_args: Any,
        shape: Shape | None = None,
        name: str | None = None,
    ) -> None:
        """Add a function. Captured values are taken as they are now.

        Args:
            example_args: as for `export`.
            shape: as for `export`.
            name: what JavaScript calls it, if not the function's own name.
        """
        entry = describe(kernel_or_pipeline, example_args, shape)
        name = kernel_or_pipeline.__name__ if name is None else name
        if not isinstance(name, str):
            raise TypeError(f"name must be a str, not {name!r}")
        if not name.replace("$", "_").isidentifier():
            raise ValueError(f"{name!r} is not a JavaScript identifier. Pass name= with one that is.")
        if name in RESERVED_WORDS or name in _MEMBERS:
            owner = "in JavaScript" if name in RESERVED_WORDS else "in the object that create returns"
            raise ValueError(f"the name {name!r} is reserved {owner}. Pass name= with another.")
        if name in self._entries:
            raise ValueError(f"the module already has a function named {name!r}. Pass name= with another.")
        self._entries[name] = entry

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the module, and its TypeScript declarations beside it. `path` ends in ".js" or ".mjs"."""
        module = _module_path(path)
        members = "".join(
            f"  readonly {name}: KernelBase & {{\n{entry.signature.declarations('    ')}\n  }};\n"
            for name, entry in self._entries.items()
        )
        _write(module, _text(self._entries, self._profile), "Kernels", members)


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
    module, limits = _module_path(path), _web_profile(profile)
    entry = describe(kernel_or_pipeline, example_args, shape)
    # `create` returns a function with no name itself, and not in an object.
    _write(module, _text({"": entry}, limits), "Kernel", entry.signature.declarations("  ") + "\n")


def script(module: Module) -> str:
    """The module as the body of a function that returns `create`. A script element may hold it."""
    return _text(module._entries, module._profile, "return")  # noqa: SLF001


def _web_profile(name: str) -> Profile:
    if name not in WEB_PROFILES:
        reason = ", which no browser has" * (name in PROFILES)
        raise ValueError(f"profile must be one of {', '.join(map(repr, WEB_PROFILES))}, not {name!r}{reason}")
    return PROFILES[name]


def _module_path(path: str | os.PathLike[str]) -> Path:
    module = Path(path)
    if module.suffix not in _DECLARATIONS:
        raise ValueError(f"path must end in .js or .mjs, but is {str(module)!r}")
    return module


def _write(module: Path, text: str, interface: str, members: str) -> None:
    declarations = (
        f"{(JS / 'types.d.ts').read_text('utf-8')}\n"
        f"export interface {interface} extends KernelBase {{\n{members}}}\n\n"
        "/** Opens the module on a context to share, on a canvas, or on a new canvas. */\n"
        f"export default function create(target?: Target, options?: Options): {interface};\n"
    )
    module.parent.mkdir(parents=True, exist_ok=True)
    module.write_bytes(text.encode())
    module.with_suffix(_DECLARATIONS[module.suffix]).write_bytes(
        declarations.encode(errors="backslashreplace")
    )


def _plan(entries: Mapping[str, EntryPoint], profile: Profile) -> tuple[Json, list[str]]:
    """The plan, and the parts of the runtime that it needs."""
    usages: list[Usage] = []
    positions: dict[tuple[Any, ...], int] = {}

    def position(usage: Usage) -> int:
        """A kernel that several functions launch alike is compiled once."""
        found = positions.setdefault((id(usage.kernel), usage.shape, usage.array_shapes), len(usages))
        if found == len(usages):
            usages.append(usage)
        return found

    described = {name: entry.to_json(list(map(position, entry.usages))) for name, entry in entries.items()}
    tiers, tests = with_answers(compile_tiers(usages, profile), usages)
    tiers, states, slices = with_slices(tiers, usages)
    plan = {"entries": described, "slices": states} | build_plan(tiers, tests, profile)
    kernels = [test.sample.usage.kernel for found in tests.values() for test in found]
    kernels += [usage.kernel for usage in usages]
    textures = any(entry.signature.colour or entry.signature.takes_textures for entry in entries.values())
    needed = {
        "arithmetic": has_named_operations([described, plan["formulas"], plan["programs"]]),
        "constants": any(entry.steps or entry.signature.tables for entry in entries.values()),
        "pixels": any(entry.signature.takes_images for entry in entries.values()),
        "textures": textures,
        "texture_results": not textures and any(entry.signature.gives_textures for entry in entries.values()),
        "replay": any(entry.steps for entry in entries.values()),
        "resume": bool(slices),
        "wide": any(entry.is_wide for entry in entries.values()) or any(map(is_wide, kernels)),
    }
    if needed["wide"]:
        launched = {number: usage.kernel for number, usage in enumerate(usages)} | slices
        plan["scalars"] = {
            n: [(s.name, s.type.value) for s in kernel.scalars] for n, kernel in launched.items()
        }
    return plan, [part for part in needed if needed[part]]


def _text(entries: Mapping[str, EntryPoint], profile: Profile, last: str = "export default") -> str:
    if not entries:
        raise ValueError("the module is empty. Call add with a kernel or a pipeline first.")
    plan, parts = _plan(entries, profile)
    # The user's words appear only inside JSON strings. Escaping these two lets a page inline the module.
    data = json.dumps(pack(plan), separators=(",", ":"), allow_nan=False)
    data = data.replace("</", "<\\/").replace("<!--", "\\u003c!--")
    runtime = "".join((JS / "bundles" / f"{name}.js").read_text("utf-8") for name in ["module", *parts])
    return (
        f"// Written by glkernel {__version__}. Change the Python and export again, not this file.\n"
        f"const gk = {{}};\n{runtime}const plan = {data};\n"
        f"{last} (target, options) => gk.instantiate(plan, gk, target, options);\n"
    )
