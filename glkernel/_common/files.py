"""Where the package's files lie."""

from __future__ import annotations

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
#: How the file name of any of its own frames starts. Python does not resolve links in those.
OWN_CODE = str(Path(__file__).parents[1]) + os.sep
JS = PACKAGE / "_js"
#: Inside the installed package, or beside it in a checkout.
GLSL = PACKAGE / "glsl" if (PACKAGE / "glsl").is_dir() else PACKAGE.parent / "glsl"
