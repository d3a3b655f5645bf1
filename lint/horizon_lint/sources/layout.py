"""Where a repository's applications are, and which PHP files are their own."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from horizon_lint.errors import RunError
from horizon_lint.sources.folder import FolderTree
from horizon_lint.sources.tree import Tree

MARKERS = ("artisan", "config/horizon.php", "config/queue.php")
MANIFESTS = ("composer.json", "module.json")
SPECIAL_FOLDER = re.compile(r"(?<![^/])(?:vendor|node_modules|[Tt]ests?|stubs)/")
NOT_CODE = re.compile(r"\.blade\.php$|(?<![^/])(?:_ide_helper|\.phpstorm\.meta)")
MODULE = re.compile(r"(?:^|/)(?:[Mm]odules|packages|plugins)/(?:[^/]+/){1,2}$")


def open_checkout(path: Path, opened: dict[Path, FolderTree]) -> tuple[FolderTree, str]:
    """The repository that holds `path`, and where `path` is in it: "" or a prefix that ends in `/`."""
    if not path.exists():
        raise RunError(f"{path} does not exist")
    path = path.resolve()
    folders = [path, *path.parents] if path.is_dir() else list(path.parents)
    if root := next((folder for folder in folders if (folder / ".git").exists()), None):
        tree = opened[root] = opened.get(root) or FolderTree(root)
        inside = prefix_of(folders[0], root)
        if not inside or any(listed.startswith(inside) for listed in tree.paths):
            return tree, inside
    root = next((folder for folder in folders if any((folder / name).is_file() for name in MARKERS)), folders[0])
    tree = opened[root] = opened.get(root) or FolderTree(root)
    return tree, prefix_of(folders[0], root)


def prefix_of(folder: Path, root: Path) -> str:
    return "" if folder == root else folder.relative_to(root).as_posix() + "/"


def application_roots(tree: Tree) -> list[str]:
    """Each application's folder, as a prefix of its files' paths."""
    found = {
        path.removesuffix(marker)
        for path in tree.paths
        if path.endswith(MARKERS)
        for marker in MARKERS
        if path == marker or path.endswith("/" + marker)
    }
    roots: list[str] = []
    for root in sorted(found):
        outer = next((other for other in reversed(roots) if root.startswith(other)), None)
        # A module may have a config/queue.php, and a bin/ folder an artisan wrapper.
        whole = root + "artisan" in tree.paths and any(root + n in tree.paths for n in ("composer.json", *MARKERS[1:]))
        if outer is None or (whole and not root.startswith(outer + "storage/")):
            roots.append(root)
    return [root for root in roots if not is_foreign(tree, root, "")] or [
        root for root in roots if not re.search(r"(?<![^/])(?:vendor|node_modules)/", root)
    ]


def roots_at(tree: Tree, inside: str) -> list[str]:
    """The applications that a folder holds, or else the one that holds it."""
    roots = application_roots(tree)
    return [root for root in roots if root.startswith(inside)] or [r for r in roots if inside.startswith(r)][-1:]


def is_foreign(tree: Tree, path: str, root: str) -> bool:
    """Whether a path lies among dependencies, tests or stubs, and not merely in a folder of such a name."""
    for folder in SPECIAL_FOLDER.finditer(path, len(root)):
        parent = path[: folder.start()]
        if parent == root or folder[0] == "node_modules/" or MODULE.search(parent):
            return True
        if any(parent + name in tree.paths for name in MANIFESTS):
            return True
    return False


def php_paths(tree: Tree, root: str, other_folders: Iterable[str]) -> list[str]:
    """The application's own PHP files. `other_folders` are local packages that Composer finds outside `root`."""
    outside = [posixpath.normpath(root + folder.partition("*")[0]) + "/" for folder in other_folders]
    included = (root, *(folder for folder in outside if not root.startswith(folder) and folder != "./"))
    nested = (other for other in application_roots(tree) if not root.startswith(other))
    excluded = (root + "storage/", root + "bootstrap/cache/", *nested)
    return [
        path
        for path in tree.paths
        if path.endswith(".php")
        and path.startswith(included)
        and not path.startswith(excluded)
        and not NOT_CODE.search(path)
        and not is_foreign(tree, path, root if path.startswith(root) else "")
        and not (path.endswith("Test.php") and _is_test(tree, path))
    ]


def _is_test(tree: Tree, path: str) -> bool:
    """A test that sits beside the code that it tests."""
    file = tree.file(path)
    return bool(file and re.search(rb"extends\s+[\w\\]*TestCase\b|^(?:it|test|describe)\(", file.data, re.MULTILINE))
