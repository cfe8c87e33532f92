"""`trimtab snapshot`."""

import asyncio
import gzip
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from trimtab.cli.flags import options
from trimtab.cli.render.output import print_warnings, progress, safe
from trimtab.errors import InputError


def command(
    file: Annotated[
        str,
        typer.Argument(
            metavar="[FILE]",
            parser=options.file_name,
            help="Where to save it; .gz compresses. The default is standard output.",
        ),
    ] = "-",
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    policy_config_file: options.PolicyFile = None,
    scheduler_config: options.SchedulerConfigFile = None,
    plugin: options.PluginFiles = None,
    keep_annotation: Annotated[
        list[str] | None, typer.Option(metavar="PREFIX", help="Also keep the annotations that start so. Repeatable.")
    ] = None,
) -> None:
    """Save a live cluster as a dump, without environment values, commands or other things that may be secret.

    Given a policy or a scheduler configuration, it also saves the custom resources that their plugins read.
    """
    from trimtab.kube.client import Client
    from trimtab.kube.credentials import load_credentials
    from trimtab.live.snapshot import may_list, write_snapshot
    from trimtab.objects.kinds import BUILT_IN_KINDS, LIMIT_RANGES, OPTIONAL_KINDS, SURGE_KINDS

    async def save(write: Callable[[bytes], object]) -> int:
        async with Client(credentials) as client:
            kinds = [*BUILT_IN_KINDS.values(), *OPTIONAL_KINDS, LIMIT_RANGES, *setup.kinds]
            # Both or neither: a snapshot with Deployments and no network policies must mean that there are none.
            if surges := await may_list(client, SURGE_KINDS):
                kinds += [kind for kind in SURGE_KINDS if kind not in kinds]
            saved = await write_snapshot(client, kinds, write, keep_annotation or (), print_warnings)
        if not surges:
            print_warnings(["Without the right to list deployments and networkpolicies, no plan on it will surge."])
        return saved

    setup = options.load_setup(plugin, scheduler_config, policy_config_file, plans=False)
    credentials = load_credentials(kubeconfig, context)
    if file == "-":
        asyncio.run(save(sys.stdout.buffer.write))
        return
    try:
        with progress("Reading the cluster"), _replacing(Path(file)) as stream, _compressing(stream, file) as write:
            count = asyncio.run(save(write))
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror or error}") from error
    print(f"Saved {count} objects in {safe(file)}", file=sys.stderr)


@contextmanager
def _compressing(stream: IO[bytes], name: str) -> Iterator[Callable[[bytes], object]]:
    if not name.endswith(".gz"):
        yield stream.write
        return
    with gzip.GzipFile(name, "wb", compresslevel=6, fileobj=stream) as compressed:
        yield compressed.write


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """An earlier snapshot is replaced only by a complete one."""
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    descriptor, partial = tempfile.mkstemp(dir=target.parent, prefix=".snapshot-")
    try:
        with open(descriptor, "wb") as stream:
            yield stream
        os.replace(partial, target)
    finally:
        Path(partial).unlink(missing_ok=True)
