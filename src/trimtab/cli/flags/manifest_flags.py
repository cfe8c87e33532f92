"""A cluster with manifests beside it, for the commands that can say what those would do."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from trimtab.cli.flags.options import ClusterFlags, Loaded, Setup, Source, load_cluster, load_engine, parse_now
from trimtab.cli.render.output import progress
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.analysis.manifests.applied import Applied
    from trimtab.analysis.manifests.reading import Manifest
    from trimtab.objects.kinds import Kind


@dataclass(frozen=True)
class ManifestFlags(ClusterFlags):
    namespace: Annotated[str, Option("-n", "--namespace", metavar="NAME", help="For manifests that name none.")] = (
        "default"
    )

    def load_apart(self, setup: Setup) -> "tuple[Loaded, list[Manifest]]":
        """The cluster as it is, and the manifests among the files."""
        if not self.files:
            return self.load(setup), []
        source, manifests = self._read(self.files, setup.kinds)
        engine = load_engine(setup.config, self.kubernetes_version, source)
        time = (self.now is None and source.cluster.taken_at) or parse_now(self.now)
        return Loaded(source.cluster, engine, time, [*source.warnings, *engine.warnings]), manifests

    def load_applied(self, setup: Setup) -> "tuple[Loaded, Applied]":
        from trimtab.analysis.manifests.applying import apply_manifests

        loaded, manifests = self.load_apart(setup)
        applied = apply_manifests(manifests, loaded.cluster, loaded.engine, loaded.time)
        return loaded._replace(warnings=[*loaded.warnings, *applied.warnings]), applied

    def _read(self, files: list[str], kinds: "Collection[Kind]") -> "tuple[Source, list[Manifest]]":
        from trimtab.analysis.manifests.reading import load_with_manifests
        from trimtab.cluster.loading import dump_warnings
        from trimtab.extensions.loading import missing_kinds
        from trimtab.objects.kinds import KUBECTL_DUMP, LIMIT_RANGES, planning_kinds

        skipped: list[str] = []
        with progress("Reading the cluster"):
            cluster, manifests = load_with_manifests(files, kinds, self.namespace, skipped.append)
        if self.kubeconfig or self.context:
            if cluster.nodes or not manifests:
                raise InputError(
                    "give either -f, or --kubeconfig and --context, but not both, unless -f has only manifests"
                )
            live = load_cluster(None, self.kubeconfig, self.context, {*kinds, *planning_kinds(), LIMIT_RANGES})
            for each in cluster.objects():
                if not live.cluster.get(each.kind, each.key):
                    live.cluster.put(each)
            return live._replace(warnings=[*skipped, *live.warnings]), manifests
        if not cluster.nodes:
            other = "Name a live cluster with --context or --kubeconfig, or make" if manifests else "Make"
            raise InputError(f"{', '.join(files)}: there are no Nodes in it. {other} a dump with:\n  {KUBECTL_DUMP}")
        return Source(cluster, None, [*skipped, *dump_warnings(cluster), *missing_kinds(cluster, kinds)]), manifests
