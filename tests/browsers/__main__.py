"""Run random kernels as exported modules in browsers, and print each disagreement shrunk."""

import argparse
import collections
import contextlib
import sys
import tempfile
import time
from pathlib import Path

from fuzz.generator import THEMES, generate
from fuzz.shrinker import shrink
from support.browsers import BROWSERS, open_page

from glkernel._compiler import compilation

from .fuzzing import judge
from .visitor import ROUTES

_MIX = ["mixed"] * 6 + ["faults"] * 3 + ["bits", "large"]
#: The judge of the others needs a device.
_THEMES = [theme for theme in THEMES if theme not in ("wide", "complex")]


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m browsers", description=__doc__)
    parser.add_argument("browsers", nargs="+", choices=BROWSERS, help="each runs every program")
    parser.add_argument("--programs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0, help="of the first program; the rest count up from it")
    parser.add_argument("--size", type=int, default=6, help="roughly the most statements in a kernel")
    parser.add_argument("--themes", nargs="+", choices=_THEMES, default=_MIX, help="taken in turn")
    parser.add_argument("--profiles", nargs="+", choices=ROUTES, default=list(ROUTES), help="taken in turn")
    parser.add_argument("--shrink", type=int, default=100, help="attempts at shrinking each kind of finding")
    options = parser.parse_args(arguments)
    compilation.verify_each = True

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        pages = {name: stack.enter_context(open_page(name, Path(folder))) for name in options.browsers}
        return _run(pages, options)


def _run(pages, options):
    tally, seeds, start = collections.Counter(), collections.defaultdict(list), time.monotonic()
    for page in pages.values():
        print(page.run("return navigator.userAgent;"), flush=True)
    for seed in range(options.seed, options.seed + options.programs):
        if sys.stderr.isatty() or seed % 25 == 0:
            print(f"seed {seed}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
        turn, place = divmod(seed, len(options.profiles))
        profile, theme = options.profiles[place], options.themes[turn % len(options.themes)]
        case = generate(seed, options.size, theme)
        finding = judge(case, pages, profile, tally)
        tally["programs"] += 1
        if finding is not None:
            seeds[finding.kind].append(seed)
            print(f"\nseed {seed}, {theme}, on {profile}: {finding}", flush=True)
            if len(seeds[finding.kind]) == 1 and options.shrink:
                case = shrink(case, _shows(finding.kind, pages, profile), options.shrink)
                print(f"shrunk: {judge(case, pages, profile)}\n{case}", flush=True)

    print(f"\n{time.monotonic() - start:.0f} s")
    for label, count in tally.items():
        print(f"{count:10} {label}")
    for kind, found in seeds.items():
        print(f"{len(found):10} FAILED, {kind}: seeds {found[:20]}")
    return 1 if seeds else 0


def _shows(kind, pages, profile):
    return lambda case: getattr(judge(case, pages, profile), "kind", None) == kind


if __name__ == "__main__":
    sys.exit(main())
