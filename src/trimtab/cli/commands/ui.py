"""`trimtab ui`."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trimtab.cli.flags import options, plan_flags, serving, state_flags, web_flags
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.render.output import print_warnings, progress
from trimtab.errors import InputError
from trimtab.web.addresses import LOOPBACK, Room

if TYPE_CHECKING:
    from trimtab.kube.credentials import Credentials
    from trimtab.web.following import Following

Address = Annotated[
    str, typer.Option("--bind-address", metavar="IP", help="Where the page listens. Beyond loopback it needs a token.")
]
InCluster = Annotated[bool, typer.Option("--in-cluster", help="Follow the cluster that this pod runs in.")]
Archive = Annotated[
    Path | None,
    typer.Option(
        "--archive",
        "--state",
        metavar="FILE",
        parser=options.file_path,
        help="The sentinel's archive, to show its history.",
    ),
]
NoCluster = Annotated[bool, typer.Option("--no-cluster", help="Show only the archive, and contact no cluster.")]
TlsCertFile = Annotated[
    Path | None,
    typer.Option("--tls-cert-file", metavar="FILE", parser=options.file_path, help="Serve the page over HTTPS."),
]
Vote = Annotated[bool, typer.Option("--vote", help="Hold the audience vote. Its pods are placed in the engine only.")]
VoteLive = Annotated[
    bool,
    typer.Option("--vote-live", help="Hold it for real: annotate the nodes with the tally, and create Deployments."),
]
VoteNamespace = Annotated[str, typer.Option("--vote-namespace", metavar="NAME", help="Where those Deployments go.")]
VoteScheduler = Annotated[
    str, typer.Option("--vote-scheduler", metavar="NAME", help="Their scheduler: a profile with AudienceVote enabled.")
]


@with_flag_groups
def command(
    where: options.ClusterFlags,
    planning: plan_flags.PlanFlags,
    page: web_flags.PageFlags,
    in_cluster: InCluster = False,
    policy_file: options.PolicyFile = None,
    no_verify: plan_flags.NoVerify = False,
    state_configmap: state_flags.FoundConfigMap = None,
    archive: Archive = None,
    no_cluster: NoCluster = False,
    address: Address = LOOPBACK,
    cert_file: TlsCertFile = None,
    key_file: serving.TlsKeyFile = None,
    vote: Vote = False,
    vote_live: VoteLive = False,
    vote_namespace: VoteNamespace = "default",
    vote_scheduler: VoteScheduler = "trimtab",
) -> None:
    """Serve the web page, on a dump or following a live cluster. Only --vote-live writes to the cluster."""
    from trimtab.cluster.state import Cluster
    from trimtab.descheduling.policy.builtin import builtin_policy
    from trimtab.live.lifecycle import run_until_signalled
    from trimtab.scheduling.engine import Engine
    from trimtab.sentinel.archive import read_history
    from trimtab.web.scene import Scene
    from trimtab.web.serving import keep_serving
    from trimtab.web.vote.real import RealDeployer

    files, kubeconfig, context = where.files, where.kubeconfig, where.context
    if sum(map(bool, (files, kubeconfig or context, in_cluster, no_cluster))) > 1:
        raise InputError("give only one of -f, --kubeconfig and --context, --in-cluster, or --no-cluster")
    if no_cluster and (not archive or vote or vote_live):
        raise InputError("--no-cluster needs --archive, and has no nodes to vote on")
    if vote_live and files:
        raise InputError("--vote-live needs a live cluster; on a dump, use --vote")
    state_flags.checked(state_configmap)
    if archive:
        read_history(archive, limit=1)  # a wrong path is reported now, and not on the first visit
    listening, room = page.listening(address, cert_file, key_file), page.room()
    time = options.parse_now(where.now) if where.now else None
    flags, setup = planning.options(no_verify), where.setup(policy_file, surge=planning.surge)
    policy = setup.policy or builtin_policy()

    async def run(name: str | None, source: options.Source, following: "Following | None" = None) -> None:
        engine = options.load_engine(setup.config, where.kubernetes_version, source)
        warnings = [*policy.warnings, *source.warnings, *engine.warnings]
        print_warnings(warnings)
        scene = Scene(
            web_flags.title_of(files, name, policy_file),
            source.cluster,
            engine,
            policy=policy,
            now=time or source.cluster.taken_at,
            options=flags,
            archive=archive,
            warnings=warnings,
            following=following,
            reports=True,
        )
        deployer = RealDeployer(scene, following, vote_namespace, vote_scheduler) if vote_live and following else None
        await keep_serving([scene], listening, room if vote or vote_live or room != Room() else None, deployer)

    async def run_live(credentials: "Credentials") -> None:
        async with _followed(credentials, setup, state_configmap) as (name, following):
            await run(name, options.Source(following.mirror.cluster, following.server_version, []), following)

    optional = bool(archive) and not (kubeconfig or context or in_cluster or vote or vote_live)
    if files:
        run_until_signalled(run(None, options.load_cluster(files, None, None, setup.kinds)))
    elif not no_cluster and (credentials := _credentials(kubeconfig, context, in_cluster, optional)):
        run_until_signalled(run_live(credentials))
    else:
        alone = Scene(
            "The sentinel's archive", Cluster(), Engine(), now=time, archive=archive, view="sentinel", alone=True
        )
        run_until_signalled(keep_serving([alone], listening))


def _credentials(kubeconfig: str | None, context: str | None, in_cluster: bool, optional: bool) -> "Credentials | None":
    from trimtab.kube.credentials import in_cluster_credentials, load_credentials

    try:
        return in_cluster_credentials() if in_cluster else load_credentials(kubeconfig, context)
    except InputError as error:
        if not optional:
            raise
        print_warnings([f"Showing only the archive: {error}"])
        return None


@asynccontextmanager
async def _followed(
    credentials: "Credentials", setup: options.Setup, state: str | None
) -> "AsyncIterator[tuple[str, Following]]":
    from trimtab.web.following import follow

    async with AsyncExitStack() as stack:
        with progress("Reading the cluster"):
            following = await stack.enter_async_context(follow(credentials, setup.kinds, state))
        yield credentials.context or "kubernetes", following
