// Beside the map: the moves, the skipped pods with their reasons, and the planner's notes.

import { fill, h, segmented } from "./dom.js";
import { groupBy, number } from "./format.js";

const PAGE = 100;
const GLIMPSE = 4; // rows of each group at first, so that the other groups are in sight

export function planLists(session, highlight) {
  const [tabs, body] = [h("div"), h("div.rows.planned", h("p.empty", "The plan will appear here."))];
  const filter = h("input", { type: "search", placeholder: "Filter by pod, node or reason", "aria-label": "Filter the plan", oninput: () => draw() });
  const limits = new Map();
  let plan, tab;

  function draw(fresh = plan) {
    if (!(plan = fresh)) return;
    const notes = [...new Set([...session.scene.warnings, ...plan.warnings])].map((text) => ({ text, kind: "Warnings" }));
    notes.push(...plan.notes.map((text) => ({ text, kind: "Notes" })));
    const lists = {
      Moves: [plan.moves, (move) => move.strategy, moveRow],
      Skipped: [plan.skipped, (skip) => skip.code, skipRow],
      Notes: [notes, (note) => note.kind, (note) => h("li", h("p", note.text))],
    };
    const shown = tab ?? Object.keys(lists).find((name) => lists[name][0].length) ?? "Moves";
    const labels = Object.entries(lists).map(([name, [items]]) => [name, [name, h("span.count", number(name === "Skipped" ? plan.staying : items.length))]]);
    fill(tabs, segmented("List", labels, shown, (name) => ((tab = name), draw())));
    const [items, groupOf, row] = lists[shown];
    const groups = [...groupBy(matching(items, filter.value), groupOf)];
    fill(body, groups.map(([name, members]) => group(name, members, row, groups.length)), !groups.length && h("p.empty", "None."));
  }

  function group(name, members, row, groups) {
    const limit = limits.get(name) ?? (groups > 1 && !filter.value && members.length > GLIMPSE + 1 ? GLIMPSE : PAGE);
    const more = () => (limits.set(name, limit + PAGE), draw());
    return [
      h("h3", name, h("span.count", number(members.length))),
      h("ul", members.slice(0, limit).map(row)),
      members.length > limit && h("button.more", { "data-key": `more/${name}`, onclick: more }, `${number(members.length - limit)} more`),
    ];
  }

  function moveRow(move) {
    const [show, hide] = [() => highlight([move]), () => highlight()];
    return h("li", { onpointerenter: show, onfocusin: show, onpointerleave: hide, onfocusout: hide }, moveLines(move, session));
  }

  const skipRow = (skip) =>
    h("li", h("div.bar", session.podLink(skip.pod), h("span.quiet", session.nodeLink(skip.node))), h("p.quiet", skip.detail), h("p.quiet.small", skip.strategy));

  return { element: h("div.lists", h("div.heading", tabs, filter), body), draw };
}

export function moveLines(move, { podLink, nodeLink }) {
  const nowhere = move.confidence === "unverified" ? "unknown" : move.replaced ? "Pending" : "deleted";
  return [
    h("div.bar", podLink(move.pod), h(`span.tag.${move.confidence === "unverified" ? "warn" : ""}`, move.confidence)),
    h("p.route", nodeLink(move.from), " → ", move.to ? nodeLink(move.to) : nowhere),
    h("p.quiet", move.reason),
  ];
}

function matching(items, text) {
  const wanted = text.trim().toLowerCase();
  const holds = (value) => typeof value === "string" && value.toLowerCase().includes(wanted);
  return wanted ? items.filter((item) => Object.values(item).some(holds)) : items;
}
