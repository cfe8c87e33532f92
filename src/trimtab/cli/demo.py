"""`trimtab demo`."""

import sys
from typing import Annotated

import typer

from trimtab.cli import web_flags
from trimtab.cli.demo_tables import print_exhibit, print_heading
from trimtab.tour.acts import Tour


def command(
    step: Annotated[bool, typer.Option("--step", help="Wait for Enter between scenes.")] = False,
    ui: Annotated[bool, typer.Option("--ui", help="Show the scenes on the web page, and end with the vote.")] = False,
    port: web_flags.Port = web_flags.DEFAULT_PORT,
    vote_address: web_flags.VoteAddress = web_flags.LOOPBACK,
    vote_port: web_flags.VotePort = 0,
    vote_url: web_flags.VoteUrl = None,
) -> None:
    """Take the tour, on a built-in simulated cluster. It needs no Kubernetes; the real engine computes every figure."""
    tour = Tour()
    if ui:
        from trimtab.web.addresses import Listening, Room
        from trimtab.web.serving import show

        scenes = [*(act.scene for act in tour.acts()), tour.vote()]
        show(scenes, Listening(port=port), Room(vote_address, vote_port, vote_url))
        return
    for number, (scene, exhibits) in enumerate(tour.acts(), 1):
        if step and number > 1:
            pause()
        print_heading(number, scene.title, scene.text)
        for exhibit in exhibits:
            print_exhibit(exhibit)
    print("\nNext: `trimtab demo --ui` shows this on a page, and `trimtab simulate` tries your own cluster, read-only.")


def pause() -> None:
    print("\nPress Enter to go on. ", end="", file=sys.stderr, flush=True)
    sys.stdin.readline()
