"""`trimtab demo`."""

import sys
from typing import Annotated

import typer

from trimtab.cli.flags import web_flags
from trimtab.cli.flags.groups import with_flag_groups
from trimtab.cli.render.demo import print_answer, print_exhibit, print_heading
from trimtab.web.tour.acts import Tour


@with_flag_groups
def command(
    page: web_flags.PageFlags,
    step: Annotated[
        bool, typer.Option("--step", help="Wait for Enter between scenes, and after each question.")
    ] = False,
    ui: Annotated[bool, typer.Option("--ui", help="Show the scenes on the web page, and end with the vote.")] = False,
) -> None:
    """Take the tour, on a built-in simulated cluster. It needs no Kubernetes; the real engine computes every figure."""
    tour = Tour()
    if ui:
        from trimtab.web.serving import show

        listening = page.listening()
        scenes = [scene for act in tour.acts() for scene in (act.question, act.scene)]
        show([*scenes, tour.vote()], listening, page.room())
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
