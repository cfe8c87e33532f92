"""The page's files, and one HTML file that holds them with their data and asks the network for nothing."""

import base64
import hashlib
import html
import re
from collections.abc import Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template
from typing import Any

import msgspec

from trimtab.descheduling.plan import Plan
from trimtab.descheduling.wording import count
from trimtab.version import VERSION
from trimtab.web.documents.cluster import map_document, node_document
from trimtab.web.documents.plans import plan_document
from trimtab.web.scene import Scene, scene_document

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)
_STYLE_SHEET = re.compile(r'<link rel="stylesheet" href="static/([\w-]+\.css)">')


def asset(name: str) -> Traversable:
    return files("trimtab.web") / "static" / name


def asset_names() -> list[str]:
    """Every script, style sheet and picture."""
    found = (each.name for each in (files("trimtab.web") / "static").iterdir())
    return sorted(name for name in found if name.endswith((".js", ".css", ".svg")))


def render_report(scene: Scene, plan: Plan | None = None, review: Mapping[str, object] | None = None) -> str:
    """The plan if there is one, with the limits and the baseline of its `review`, or else what the scene has."""
    script = "const modules = {};\n" + "".join(_linked("report.js", set()))
    style = "".join(map(_text, _STYLE_SHEET.findall(_text("index.html"))))
    summary = f"{count(plan.totals.moves, 'move')}, and {count(plan.totals.staying, 'pod')} skipped. " if plan else ""
    return Template(_text("report.html")).substitute(
        title=html.escape(scene.title).encode("ascii", "xmlcharrefreplace").decode(),
        summary=summary,
        version=VERSION,
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=_inert(msgspec.json.encode(_data(scene, plan, review or {})).decode()),
    )


def _data(scene: Scene, plan: Plan | None, review: Mapping[str, object]) -> dict[str, Any]:
    cluster, now = scene.cluster, scene.time()
    overview = map_document(cluster)
    views = [*(["report"] if scene.report else ["simulation"] if scene.simulation else ()), "plan"]
    offers: dict[str, Any] = {"view": views[0], "views": views, "plans": plan is not None, "sliders": [], "made": now}
    if scene.simulation:  # its map is of the cluster after the what-if, so these qualify both views
        offers["warnings"] = [*scene.warnings, *scene.simulation["warnings"]]
        offers["changes"] = scene.simulation["changes"]
    return {
        "scene": scene_document(scene) | offers,
        "map": overview | {"marked": []},
        "nodes": [node_document(node, cluster) for node in cluster.nodes.values()] if overview["detailed"] else [],
        "plan": plan and {**plan_document(plan, cluster, scene.engine, now), **review},
        "simulation": scene.simulation,
        "report": scene.report,
    }


def _linked(name: str, done: set[str]) -> list[str]:
    """A module after those that it imports, each in a scope of its own: a file on disk cannot import others."""
    if name in done:
        return []
    done.add(name)
    source = _text(name)
    before = [part for _, other in _IMPORT.findall(source) for part in _linked(other, done)]
    exported = ", ".join(each for _, each in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = modules["\2"];', source))
    return [*before, f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n']


def _text(name: str) -> str:
    """In ASCII, so that no terminal's or shell's encoding can change the bytes that are hashed."""
    text = asset(name).read_text(encoding="utf-8")
    return _escaped(text, "") if name.endswith(".js") else text


def _inert(json: str) -> str:
    """No name can end the script element that holds the data."""
    return _escaped(json, "<>&")


def _escaped(text: str, also: str) -> str:
    def units(found: re.Match[str]) -> str:
        return "\\u" + found[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")

    return re.sub(f"[{also}\x7f-\U0010ffff]", units, text)


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
