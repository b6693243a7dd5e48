"""Write every snapshot again. `git diff` then shows what a change did to the shaders."""

from .kernels import PROGRAMS
from .shaders import FOLDER, shaders_of

shaders = {name: shaders_of(name) for name in PROGRAMS}
for old in FOLDER.glob("*.frag"):
    old.unlink()
for name, text in shaders.items():
    (FOLDER / f"{name}.frag").write_text(text, encoding="utf-8", newline="\n")
