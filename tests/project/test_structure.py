"""What `lint-imports` and ruff cannot see of the rules in docs/architecture.md."""

import ast
import collections

from support.scripts import ROOT

PACKAGE = ROOT / "glkernel"
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}
#: A public class, and what stands behind it.
MIRRORED = {"Array": {"_api", "_runtime"}, "Device": {"_api", "_runtime"}, "Kernel": {"_api", "_ir"}}
#: Folders of tests that cut across the package.
ACROSS = {"browsers", "conformance", "fuzz", "glsl", "project", "release", "snapshots", "support"}


def folder(path):
    return path.relative_to(PACKAGE).parts[0]


def test_no_two_classes_share_a_name():
    homes = collections.defaultdict(list)
    for path, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(folder(path))
    shared = {name: sorted(found) for name, found in homes.items() if len(found) > 1}
    assert shared == {name: sorted(found) for name, found in MIRRORED.items()}


def test_no_private_name_is_imported_from_another_folder():
    found = [
        f"{path.relative_to(ROOT)}: {'.'.join(parts)}"
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("glkernel.")
        for parts in ([*node.module.split("."), name.name] for name in node.names)
        if parts[1] != folder(path) and any(p.startswith("_") and not p.endswith("__") for p in parts[2:])
    ]
    assert found == []


def test_the_tests_folders_are_the_packages():
    def folders(root):
        return {path.parent.relative_to(root).as_posix() for path in root.rglob("*.py")} - {"."}

    ours = {"/".join(part.lstrip("_") for part in name.split("/")) for name in folders(PACKAGE)}
    assert {name for name in folders(ROOT / "tests") - ours if name.split("/")[0] not in ACROSS} == set()
