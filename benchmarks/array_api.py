"""Runs the array API standard's own test suite on glkernel.numpy, and prints the score and the failures.

    git clone --recurse-submodules https://github.com/data-apis/array-api-tests /some/folder
    pip install -r /some/folder/requirements.txt
    python benchmarks/array_api.py /some/folder

Each of the suite's files gets a process of its own. Options that this script does not know go to pytest.
"""

import argparse
import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import glkernel.numpy as xp

OUTCOMES = {"failure": "failed", "error": "failed", "skipped": "skipped"}


def outcomes(file, examples, options):
    """The name, outcome and message of each test in one file."""
    environment = os.environ | {
        "ARRAY_API_TESTS_MODULE": xp.__name__,
        "ARRAY_API_TESTS_VERSION": xp.__array_api_version__,
    }
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        command = [sys.executable, "-m", "pytest", file, f"--junitxml={report}", "-p", "no:cacheprovider"]
        command += [f"--max-examples={examples}", "--disable-deadline", "--derandomize", *options]
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if run.returncode not in (0, 1, 5):  # all passed, some failed, or none was chosen
            sys.exit(f"pytest could not run {file}:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
        for case in ElementTree.parse(report).iter("testcase"):
            note = next((child for child in case if child.tag in OUTCOMES), None)
            outcome, message = ("passed", "") if note is None else (OUTCOMES[note.tag], note.get("message"))
            yield case.get("name"), outcome, message.partition("\n")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path, help="of array-api-tests, with its submodule")
    parser.add_argument("--examples", type=int, default=10, help="for each test")
    parser.add_argument("--files", default="*", help="a pattern for the part after test_")
    arguments, options = parser.parse_known_args()
    total = collections.Counter()
    for file in sorted(arguments.checkout.resolve().glob(f"array_api_tests/test_{arguments.files}.py")):
        results = list(outcomes(file, arguments.examples, options))
        counts = collections.Counter(outcome for _, outcome, _ in results)
        total += counts
        print(f"{file.name}: {counts['passed']} of {len(results)}", flush=True)
        for name, outcome, message in results:
            if outcome != "passed":
                print(f"    {outcome}: {name}: {message[:160]}", flush=True)
    if not total:
        sys.exit(f"found no tests in {arguments.checkout}")
    share = total["passed"] / total.total()
    print(f"{total['passed']} of {total.total()} pass ({share:.1%}); {total['skipped']} were skipped")


if __name__ == "__main__":
    main()
