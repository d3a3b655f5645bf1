"""Which packages an application has, and their versions."""

import json
import re
from functools import cached_property
from typing import Any

from horizon_lint.sources.text import Problem, SourceFile
from horizon_lint.sources.tree import Tree

type Version = tuple[int, ...]

NEWEST: Version = (999,)
NEWEST_LARAVEL: Version = (13, 999)
_TERM = re.compile(r"(\^|~|<=|<|>=|>|=)?\s*v?(\d{1,6}(?:\.\d{1,6})*)(\.[*x])?")


def newest_allowed(constraint: str) -> Version:
    return max(_newest_in_range(option) for option in re.split(r"\|+", constraint))


def _newest_in_range(constraint: str) -> Version:
    limits = [NEWEST]
    for operator, digits, wildcard in _TERM.findall(constraint.rpartition(" - ")[2]):
        version = tuple(map(int, digits.split(".")))
        if operator == "<":
            while version and not version[-1]:
                version = version[:-1]
            limits.append((*version[:-1], version[-1] - 1, 999) if version else (0,))
        elif operator in ("^", "~"):
            limits.append((*version[: 1 if operator == "^" else max(len(version) - 1, 1)], 999))
        elif not operator.startswith(">"):
            limits.append((*version, 999) if wildcard else version)
    return min(limits)


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


class Composer:
    def __init__(self, tree: Tree, root: str) -> None:
        self.problems: list[Problem] = []
        self.files = tree.file(root + "composer.json"), tree.file(root + "composer.lock")
        self._manifest, lock = map(self._read, self.files)
        self.versions = {
            name.lower(): newest_allowed(constraint)
            for name, constraint in _table(self._manifest, "require").items()
            if isinstance(constraint, str)
        }
        self._development = [*_table(self._manifest, "require-dev")]
        for package in lock["packages"] if isinstance(lock.get("packages"), list) else ():
            if isinstance(name := _table(package).get("name"), str):
                self.versions[name] = newest_allowed(str(package.get("version")))

    def _read(self, file: SourceFile | None) -> dict[str, Any]:
        try:
            return _table(json.loads(file.data, strict=False)) if file and file.data else {}
        except (ValueError, RecursionError) as error:
            assert file
            self.problems.append(Problem(file.line(getattr(error, "lineno", 1)), "it is not valid JSON"))
            return {}

    def has(self, package: str) -> bool:
        """Whether production has it. Development requirements do not count."""
        return package in self.versions

    def requires(self, package: str) -> bool:
        """Whether composer.json asks for it, which a stale lock file does not show."""
        return package in map(str.lower, _table(self._manifest, "require"))

    def lacks(self, package: str) -> bool:
        """Whether a lock file shows that production does not have it."""
        return self.files[1] is not None and self.has("laravel/framework") and not self.has(package)

    @cached_property
    def laravel(self) -> Version:
        return min(self.versions.get("laravel/framework", NEWEST), NEWEST_LARAVEL)

    @property
    def name(self) -> str:
        return str(self._manifest.get("name", ""))

    def may_configure(self, name: str) -> bool:
        """Whether a package could be the one that supplies the config file of this name."""
        word = re.sub(r"[-_]", "", name.lower())
        return any(word in re.sub(r"[-_/]", "", package) for package in (*self.versions, *self._development))

    @property
    def local_folders(self) -> list[str]:
        repositories = self._manifest.get("repositories")
        listed = repositories if isinstance(repositories, list) else list(_table(repositories).values())
        folders = [entry.get("url") for entry in map(_table, listed) if entry.get("type") == "path"]
        folders += _table(self._manifest, "autoload", "psr-4").values()
        return [folder for folder in folders if isinstance(folder, str) and folder.startswith("../")]
