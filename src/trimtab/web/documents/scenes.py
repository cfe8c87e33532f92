"""What a scene is called and what it offers."""

from collections import Counter
from typing import Any

from trimtab.web.scene import Scene


def scene_document(scene: Scene) -> dict[str, Any]:
    hosts = Counter(name.partition(".")[0] for name in scene.cluster.nodes)
    return {
        "title": scene.title,
        "text": scene.text,
        "view": scene.first_view,
        "views": scene.views,
        "explain": scene.explain,
        "marked": list(scene.marked),
        "history": [each._asdict() for each in scene.history],
        "plans": scene.policy is not None,
        "simulated": scene.simulation is not None,
        "live": scene.following is not None,
        "kubernetes": str(scene.engine.version),
        "namesakes": [host for host, nodes in hosts.items() if nodes > 1],  # only their domains tell them apart
        "brake": scene.following.brake if scene.following else scene.brake,
        "warnings": list(scene.warnings),
    }
