"""What a scene is called and what it offers."""

from typing import Any

from trimtab.web.scene import Scene


def scene_document(scene: Scene) -> dict[str, Any]:
    return {
        "title": scene.title,
        "text": scene.text,
        "view": scene.first_view,
        "views": scene.views,
        "explain": scene.explain,
        "marked": list(scene.marked),
        "plans": scene.policy is not None,
        "simulated": scene.simulation is not None,
        "live": scene.following is not None,
        "kubernetes": str(scene.engine.version),
        "warnings": list(scene.warnings),
    }
