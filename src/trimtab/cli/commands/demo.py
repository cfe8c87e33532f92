"""`trimtab demo`."""

import sys
from typing import Annotated

import typer

from trimtab.cli.flags import web_flags
from trimtab.cli.render.demo import print_answer, print_exhibit, print_heading
from trimtab.web.tour.acts import Tour


def command(
    step: Annotated[
        bool, typer.Option("--step", help="Wait for Enter between scenes, and after each question.")
    ] = False,
    ui: Annotated[bool, typer.Option("--ui", help="Show the scenes on the web page, and end with the vote.")] = False,
    port: web_flags.Port = web_flags.DEFAULT_PORT,
    token_file: web_flags.TokenFile = None,
    vote_address: web_flags.VoteAddress = web_flags.LOOPBACK,
    vote_port: web_flags.VotePort = 0,
    vote_url: web_flags.VoteUrl = None,
) -> None:
    """Take the tour, on a built-in simulated cluster. It needs no Kubernetes; the real engine computes every figure."""
    tour = Tour()
    if ui:
        from trimtab.web.addresses import Room
        from trimtab.web.serving import show

        listening = web_flags.listening(web_flags.LOOPBACK, port, token_file)
        scenes = [scene for act in tour.acts() for scene in (act.question, act.scene)]
        show([*scenes, tour.vote()], listening, Room(vote_address, vote_port, vote_url))
        return
    for number, (question, scene, exhibits) in enumerate(tour.acts(), 1):
        if step and number > 1:
            pause()
        print_heading(number, scene.title, question.text)
        if step:
            pause()
        print_answer(scene.text)
        for exhibit in exhibits:
            print_exhibit(exhibit)
    print("\nNext: `trimtab demo --ui` shows this on a page, and `trimtab simulate` tries your own cluster, read-only.")


def pause() -> None:
    print("\nPress Enter to go on. ", end="", file=sys.stderr, flush=True)
    sys.stdin.readline()
