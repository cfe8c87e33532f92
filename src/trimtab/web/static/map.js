// The nodes by zone and pool: cards with their pods, or for a large cluster one small cell each.

import { arrows } from "./arrows.js";
import { fill, h } from "./dom.js";
import { byName, count, groupBy, percent, sum } from "./format.js";
import { zoneLink } from "./losses.js";
import { moveFocus } from "./map-keys.js";
import { nodeCard, nodeCell } from "./map-nodes.js";
import { level } from "./plan-index.js";

export function nodeMap(session, state) {
  const zones = h("div.zones", { onclick, onkeydown, onfocusin, onpointerover: point, onpointerleave: () => highlight() });
  const tiles = new Map();
  const overlay = arrows(zones, tiles);
  let tabStop; // the map is one stop for Tab; the arrow keys move within it

  function draw() {
    const { nodes, detailed } = state.overview;
    tiles.clear();
    for (const node of nodes) tiles.set(node.name, detailed ? nodeCard(node, session.shortName(node.name), state) : nodeCell(node, state));
    zones.className = `zones ${density(state.overview)}`;
    fill(zones, sorted(nodes, "zone").map(zone), !nodes.length && h("p.empty", "This cluster has no nodes."));
    tabStop = tiles.get(tabStop?.dataset.node) ?? zones.querySelector("[data-node]");
    tabStop?.setAttribute("tabindex", 0);
    markSelected();
  }

  function zone([name, nodes]) {
    const average = sum(nodes.map((node) => level(state.after ? state.plan.after(node) : node.use, state.resource))) / nodes.length;
    const pool = ([title, members]) =>
      h(
        `div.pool.${members.length === 1 ? "single" : ""}`,
        h("h3.label", title || (members.length < nodes.length && "no pool")),
        h("div.nodes", members.sort((a, b) => byName(a.name, b.name)).map((node) => tiles.get(node.name))),
      );
    const heading = h("h2", name && session.scene.views.includes("report") ? zoneLink(name, session) : name || "No zone", h("span.quiet", `${count(nodes.length, "node")} · ${percent(average)}`));
    return h("section.zone", heading, h("div.pools", sorted(nodes, "pool").map(pool)));
  }

  function markSelected() {
    zones.querySelector("[aria-current]")?.removeAttribute("aria-current");
    tiles.get(state.selected)?.setAttribute("aria-current", "true");
    highlight();
  }

  /** Draws these moves boldly; by default, those of the selected node. */
  function highlight(moves = movesOf(state.selected)) {
    overlay.draw(state.overview?.detailed ? state.plan.moves : [], moves);
  }

  const movesOf = (node) => (node ? [...state.plan.leaving(node), ...state.plan.arriving(node)] : []);
  const nodeAt = (target) => target.closest("[data-node]")?.dataset.node;

  function point({ target }) {
    const move = state.plan.moveOf(target.dataset.pod);
    highlight(move ? [move] : movesOf(nodeAt(target) ?? state.selected));
  }

  function onclick({ target, pointerType }) {
    const [pod, node] = [target.dataset.pod, nodeAt(target)];
    // A finger cannot aim at one pod, so it gets the node's list.
    if (pod && pointerType !== "touch" && session.scene.views.includes("explain")) location.hash = session.link("explain", { pod });
    else if (node) location.hash = session.link("plan", node === state.selected ? {} : { node });
  }

  function onfocusin(event) {
    tabStop?.setAttribute("tabindex", -1);
    tabStop = event.target;
    tabStop.setAttribute("tabindex", 0);
    point(event);
  }

  function onkeydown(event) {
    if (moveFocus([...tiles.values()], event.target, event.key)) event.preventDefault();
  }

  return { element: h("div.map", zones, overlay.element), draw, highlight, markSelected };
}

function density({ nodes, pods, detailed }) {
  if (detailed) return nodes.length <= 16 && pods <= 400 ? "cards roomy" : "cards";
  return nodes.length > 1500 ? "cells tiny" : "cells";
}

function sorted(nodes, field) {
  return [...groupBy(nodes, (node) => node[field])].sort(([a], [b]) => byName(a, b));
}
