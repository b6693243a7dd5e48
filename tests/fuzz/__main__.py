"""Run many random kernels, taking turns over the profiles, and print each disagreement shrunk."""

import argparse
import collections
import dataclasses
import sys
import time
from contextlib import nullcontext

import glkernel as gk
from glkernel._compiler import compilation

from . import thresholds
from .generator import THEMES, generate
from .judge import judge
from .shrinker import shrink

_DEVICES = {
    "webgl1": {"profile": "webgl1"},
    "webgl1-float": {"profile": "webgl1", "integers": "float"},
    "webgl1-minimal": {"profile": "webgl1-minimal"},
    "webgl1-cramped": {"profile": "webgl1", "max_texture_size": 181},
    "webgl2": {"profile": "webgl2"},
    "opengl": {"profile": "opengl"},
}
_MIX = ["mixed"] * 6 + ["faults"] * 3 + ["bits", "large", "runs", "lists", "wide", "wide", "complex"]


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first program; the rest count up from it")
    parser.add_argument("--size", type=int, default=6, help="roughly the most statements in a kernel")
    parser.add_argument("--calls", type=int, help="the most calls of each kernel, to try more kernels")
    parser.add_argument("--themes", nargs="+", choices=THEMES, default=_MIX, help="taken in turn")
    parser.add_argument("--devices", nargs="*", choices=_DEVICES, default=list(_DEVICES), help="may be none")
    parser.add_argument("--backend", choices=("gl", "browser"), default="gl")
    parser.add_argument(
        "--shrink", type=int, default=300, help="attempts at shrinking each new kind of finding"
    )
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop early after this long")
    parser.add_argument("--eager", action="store_true", help="optimise small programs as if they were large")
    options = parser.parse_args()
    compilation.verify_each = True

    devices = [
        (name, gk.Device(**_DEVICES[name], backend=options.backend, verify=False)) for name in options.devices
    ]
    devices = devices or [("no device", None)]
    tally, seeds, start = collections.Counter(), collections.defaultdict(list), time.monotonic()
    for seed in range(options.seed, options.seed + options.programs):
        if time.monotonic() - start > options.seconds:
            break
        name, device = devices[seed % len(devices)]
        if sys.stderr.isatty() or seed % 100 == 0:
            print(f"seed {seed}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
        theme = options.themes[seed // len(devices) % len(options.themes)]
        case = generate(seed, options.size, theme)
        case = dataclasses.replace(case, calls=case.calls[: options.calls])
        with thresholds.lowered(device, seed % 3 > 0) if options.eager and device else nullcontext():
            finding = judge(case, device, tally)
            tally.update(["programs", f"programs of the theme {theme}"])
            if finding is not None:
                seeds[finding.kind].append(seed)
                if len(seeds[finding.kind]) == 1:
                    case = shrink(case, _shows(finding.kind, device), options.shrink)
                    print(f"\nseed {seed}, {theme}, on {name}: {judge(case, device)}\n{case}", flush=True)

    print(f"\n{time.monotonic() - start:.0f} s on {getattr(devices[0][1], 'renderer', 'no device')}")
    for label, count in tally.items():
        print(f"{count:10} {label}")
    for kind, found in seeds.items():
        print(f"{len(found):10} FAILED, {kind}: seeds {found[:20]}")
    return 1 if seeds else 0


def _shows(kind, device):
    return lambda case: getattr(judge(case, device), "kind", None) == kind


if __name__ == "__main__":
    sys.exit(main())
