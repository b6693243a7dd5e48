"""Checking a use of exported declarations with the TypeScript compiler."""

import subprocess

from support.scripts import ROOT

OPTIONS = "--strict --noEmit --skipDefaultLibCheck --target es2021 --module esnext --moduleResolution bundler"


def assert_type_checks(path):
    command = ["node", ROOT / "node_modules/typescript/bin/tsc", *OPTIONS.split(), path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode) == ("", "", 0)
