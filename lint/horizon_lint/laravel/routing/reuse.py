"""Carries traces over from another version of the application, where no change could alter them."""

from collections.abc import Hashable
from typing import NamedTuple, cast

from horizon_lint.laravel.project import Project
from horizon_lint.laravel.routing.sites import Place, Sites
from horizon_lint.laravel.runtime import Entry, file_of
from horizon_lint.php.declarations import Class
from horizon_lint.php.names import short_name


class TraceKey(NamedTuple):
    """`callers` are the places marked besides the first sites. `heirs` are the classes that a method is run as."""

    entry: Entry
    offsets: tuple[int, ...]
    callers: frozenset[Place]
    heirs: tuple[Class, ...] = ()


def sites_of(project: Project) -> Sites:
    if "sites" not in project.memory:
        sites = project.memory["sites"] = Sites(project)
        if project.earlier and "sites" in project.earlier.memory:
            project.memory |= _unchanged_traces(project.earlier, project, sites)
    return cast("Sites", project.memory["sites"])


def _unchanged_traces(earlier: Project, project: Project, sites: Sites) -> dict[Hashable, list[object]]:
    """Evaluation reaches other files only by looking names up, and each trace lists the names that it asked for."""
    before = sites_of(earlier)
    changed = {*earlier.index.search.files} ^ {*project.index.search.files}
    changed |= {file for file, _ in ({*before.places} ^ {*sites.places}) | (before.mentions ^ sites.mentions)}
    changed |= {cls.file.source for cls in before.work.keys() ^ sites.work.keys()}
    touched = earlier.index.touched_by(changed)
    return {
        key: [(readings, trace) for readings, trace in known if touched.isdisjoint(map(short_name, trace.names))]
        for key, known in earlier.memory.items()
        if isinstance(key, TraceKey) and file_of(key.entry).source not in changed
    }
