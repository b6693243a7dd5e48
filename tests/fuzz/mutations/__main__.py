"""Change what random kernels and pipelines capture, and print each kind of disagreement with Python."""

import argparse
import collections
import sys

from .generator import generate
from .judge import judge


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz.mutations", description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first program; the rest count up from it")
    options = parser.parse_args()

    tally, findings = collections.Counter(), collections.defaultdict(list)
    for seed in range(options.seed, options.seed + options.programs):
        program = generate(seed)
        tally["programs"] += 1
        if finding := judge(program, tally):
            findings[finding[0]].append((seed, finding[1], program))
    for kind, found in findings.items():
        seed, description, program = min(found, key=lambda one: len(one[2].pieces))
        print(f"seed {seed}, {kind}: {description}\n{program}\n")
    for label, count in tally.items():
        print(f"{count:10} {label}")
    for kind, found in findings.items():
        print(f"{len(found):10} FAILED, {kind}: seeds {[seed for seed, *_ in found[:20]]}")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
