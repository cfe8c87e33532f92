"""The acts on how a move is made: by a surge and under the brake, and to a node that trimtab chooses."""

from trimtab import testing
from trimtab.descheduling.cycle.flight import Result
from trimtab.descheduling.cycle.preview import preview
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import parse_policy
from trimtab.descheduling.wording import count
from trimtab.scheduling.engine import Engine
from trimtab.web.scene import Scene
from trimtab.web.tour import script
from trimtab.web.tour.act import NOW, Act, act
from trimtab.web.tour.history import app_of
from trimtab.web.tour.playback import Playback


def surge_and_brake(engine: Engine) -> Act:
    cluster, policy = testing.cluster(script.retiring_node()), parse_policy(script.taints_policy())
    blind = preview(Request(policy, engine, PlanOptions(verify=False)), cluster, NOW).moves
    lost = {app_of(cluster.pods[move.pod]) for move in blind}.intersection(script.IMAGE_GONE)
    evicting, surging = (
        Playback(Request(policy, engine, options), cluster.snapshot(), NOW, script.IMAGE_GONE).run()
        for options in (PlanOptions(allow_outage=True, surge=False), PlanOptions())
    )
    moved = [flight.replacement.key for flight in surging.flights if flight.retired and flight.replacement]
    failed = sum(flight.result is Result.FAILED for flight in surging.flights)
    asked = (
        f"{count(len(script.SERVICES), 'service')} of one replica must leave the node “{script.RETIRING}”. Nobody "
        f"knows that the images of {len(script.IMAGE_GONE)} are gone from the registry. How many services go down?"
    )
    text = (
        f"Evicting all at once leaves {len(lost)} down. trimtab starts with one move and sets the brake when moves "
        f"fail in a row, which leaves {len(evicting.history.down)} down. By default it surges, so the old pod serves "
        f"until the new one is Ready: {count(len(moved), 'move')} made, {failed} undone, and "
        f"{len(surging.history.interrupted)} down at any moment."
    )
    halt = surging.brake.halt()
    scene = Scene(
        "Surge and the brake",
        surging.cluster,
        engine,
        text,
        now=NOW,
        marked=moved,
        brake=f"{halt}." if halt else None,
        histories={"What happened": surging.history.steps},
    )
    return act(asked, scene, [scene, surging.cluster], cluster)


def steered_consolidation(engine: Engine) -> Act:
    cluster, policy = testing.cluster(script.after_the_peak()), parse_policy(script.packing_policy())
    steering = PlanOptions(steer=True)
    predicted, steered = (preview(Request(policy, engine, each), cluster, NOW) for each in (PlanOptions(), steering))
    unaided, freed = (len(plan.freed.nodes) if plan.freed else 0 for plan in (predicted, steered))
    saving = steered.freed.saved if steered.freed else 0
    asked = (
        f"The peak is over, and {count(len(cluster.nodes), 'node')} are each less than half full. If we evict the pods "
        "of one, where does the scheduler put them?"
    )
    text = (
        f"Back on the emptiest node, the one that they left, so evicting alone frees {count(unaided, 'node')}. With "
        "--steer, trimtab chooses each landing and the same scheduler binds the pod there: "
        f"{count(len(steered.all_moves), 'move')} free {count(freed, 'node')}, {saving:.0f}% of the price."
    )
    scene = Scene("Steered consolidation", cluster, engine, text, policy, NOW, steering)
    return act(asked, scene, [steered])
