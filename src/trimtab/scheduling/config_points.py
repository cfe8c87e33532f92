"""Which plugins run at each extension point of a profile, in what order and with what weight.

These are kube-scheduler's rules. The defaults all sit in `multiPoint`. What one point says comes before `multiPoint`,
and `multiPoint` before the defaults.
"""

from collections.abc import Iterator, Mapping

from trimtab.formats.findings import Report, did_you_mean
from trimtab.formats.located import Path
from trimtab.scheduling.config_schema import PluginEntry, Plugins, PluginSet
from trimtab.scheduling.framework import Plugin
from trimtab.scheduling.registry import DEFAULT_PLUGINS

Registry = Mapping[str, type[Plugin]]

_PREPARES_FOR = {"preFilter": "filter", "preScore": "score"}
# Without its preparation, each of these fails every pod in kube-scheduler.
_NEEDS_PREPARATION = {
    "filter": ("NodePorts", "NodeResourcesFit", "PodTopologySpread", "InterPodAffinity", "VolumeBinding"),
    "score": ("TaintToleration", "PodTopologySpread", "InterPodAffinity"),
}


class Points:
    def __init__(self, spec: Plugins, plugins: Registry) -> None:
        self._sets = spec.by_point()
        self._plugins = plugins
        self.multi_point = _over_defaults(self._sets["multiPoint"], plugins)

    def running(self) -> dict[str, tuple[type[Plugin], ...]]:
        return {
            point: tuple(self._plugins[name] for name in self._names(point) if self._extends(name, point))
            for point in self._sets
            if point != "multiPoint"
        }

    def weights(self) -> dict[str, int]:
        """The first mention counts, and a mention without a weight means 1, not the default weight."""
        mentions = (*self._sets["score"].enabled, *self.multi_point)
        first = {entry.name: entry.weight or 1 for entry in reversed(mentions)}
        return {plugin.name: first[plugin.name] for plugin in self.running()["score"]}

    def unknown(self) -> tuple[str, ...]:
        names = (entry.name for chosen in self._sets.values() for entry in chosen.enabled)
        return tuple(dict.fromkeys(name for name in names if name not in self._plugins))

    def enabled(self) -> set[str]:
        return {name for point in self._sets if point != "multiPoint" for name in self._names(point)}

    def review(self, report: Report, path: Path) -> None:
        for point, chosen in self._sets.items():
            self._review_enabled(point, chosen, report, (*path, point, "enabled"))
            for index, entry in enumerate(chosen.disabled):
                if entry.name != "*" and entry.name not in self._plugins:
                    message = f"no plugin is called {entry.name!r}, so this disables nothing{self._hint(entry.name)}"
                    report.add("warning", (*path, point, "disabled", index), message)
        if not self.unknown() and not report.at("error"):
            for point, message in self._gaps():
                report.error((*path, point), message)
        for before, point in _PREPARES_FOR.items():
            lacking = set(self._names(point)) - set(self._names(before))
            if names := ", ".join(name for name in _NEEDS_PREPARATION[point] if name in lacking):
                message = f"kube-scheduler fails every pod while these run at {point} but not at {before}: {names}"
                report.add("advice", (*path, before), message)

    def _review_enabled(self, point: str, chosen: PluginSet, report: Report, path: Path) -> None:
        seen = set()
        for index, entry in enumerate(chosen.enabled):
            name, place = entry.name, (*path, index)
            if name in ("", "*"):
                report.error(place, "expected a plugin's name; * can only disable")
            elif name not in self._plugins:
                report.add("unsupported", place, f"unknown plugin {name!r}{self._hint(name)}")
            elif name in seen:
                report.error(place, f"{name} is enabled twice")
            elif point != "multiPoint" and not self._extends(name, point):
                points = ", ".join(other for other in self._sets if self._extends(name, other))
                report.error(place, f"{name} does not extend {point}, only {points}")
            seen.add(name)

    def _gaps(self) -> Iterator[tuple[str, str]]:
        if (sorters := len(self._names("queueSort"))) != 1:
            yield "queueSort", f"needs exactly one plugin, such as PrioritySort, and has {sorters}"
        if not self._names("bind"):
            yield "bind", "needs a plugin, such as DefaultBinder"

    def _names(self, point: str) -> list[str]:
        """Plugins named both here and in multiPoint run first, then multiPoint's others, then the rest."""
        own = dict.fromkeys(entry.name for entry in self._sets[point].enabled)
        disabled = {entry.name for entry in self._sets[point].disabled}
        offered = () if "*" in disabled else (entry.name for entry in self.multi_point)
        inherited = dict.fromkeys(name for name in offered if name not in disabled and self._extends(name, point))
        return list(dict.fromkeys([*(name for name in own if name in inherited), *inherited, *own]))

    def _extends(self, name: str, point: str) -> bool:
        return name in self._plugins and point in self._plugins[name].extension_points()

    def _hint(self, name: str) -> str:
        return did_you_mean(name, self._plugins)


def _over_defaults(chosen: PluginSet, plugins: Registry) -> list[PluginEntry]:
    """A default that is named again keeps its place and takes the new weight. Other plugins follow the defaults."""
    disabled = {entry.name for entry in chosen.disabled}
    defaults = () if "*" in disabled else DEFAULT_PLUGINS
    merged = {name: PluginEntry(name, weight) for name, weight in defaults if name not in disabled and name in plugins}
    return list((merged | {entry.name: entry for entry in chosen.enabled}).values())
