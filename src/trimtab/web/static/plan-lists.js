// Beside the map: the moves, the skipped pods with their reasons, and the planner's notes.

import { fill, h, segmented, table } from "./dom.js";
import { groupBy, number, signed } from "./format.js";

const PAGE = 100;
const GLIMPSE = 4; // rows of each group at first, so that the other groups are in sight

const TAGS = {
  evict: ["", "The old pod goes, and then its replacement starts"],
  surge: ["good", "The replacement is Ready before the old pod goes"],
  delete: ["", "No scheduler places a replacement"],
  outage: ["warn", "The workload has no Ready pod until the replacement is Ready"],
  steered: ["accent", "trimtab chooses the node, and the scheduler binds the pod there"],
  unverified: ["warn", "Nothing has checked where the replacement lands"],
};

function tag(word) {
  const [tone = "", title] = TAGS[word] ?? [];
  return h(`span.tag.${tone}`, { title }, word);
}

export function planLists(session, highlight) {
  const [tabs, body] = [h("div"), h("div.rows.planned", h("p.empty", "The plan will appear here."))];
  const filter = h("input", { type: "search", placeholder: "Filter by pod, node, method or reason", "aria-label": "Filter the plan", oninput: () => draw() });
  const limits = new Map();
  let plan, tab;

  function show(name) {
    tab = name;
    draw();
  }

  function draw(fresh = plan) {
    if (!(plan = fresh)) return;
    // A pod that several strategies wanted stands once, under its first reason, so that every count is of pods.
    const lists = new Map([
      ["Moves", { all: plan.moves, groupOf: (move) => move.strategy, row: moveRow, words: moveWords }],
      ["Skipped", { all: plan.staying, groupOf: ([first]) => first.code, row: (skips) => h("li", skipLines(skips, session)), words: skipWords }],
      ["Notes", { all: plan.notes, groupOf: () => "Notes", row: (note) => h("li", h("p", note)), words: (note) => [note] }],
    ]);
    if (plan.baseline) lists.set("Baseline", baselineList(plan.baseline, session));
    const [names, wanted] = [[...lists.keys()], filter.value.trim().toLowerCase()];
    const matching = ({ all, words }) => (wanted ? all.filter((item) => words(item).some((word) => word && word.toLowerCase().includes(wanted))) : all);
    const found = new Map(names.map((name) => [name, matching(lists.get(name))]));
    const shown = lists.has(tab) ? tab : (names.find((name) => lists.get(name).all.length) ?? "Moves");
    fill(tabs, segmented("List", names.map((name) => [name, [name, h("span.count", number(found.get(name).length))]]), shown, show));
    const { lead, groupOf, row } = lists.get(shown);
    const groups = [...groupBy(found.get(shown), groupOf)];
    const elsewhere = wanted ? names.filter((name) => name !== shown && found.get(name).length) : [];
    fill(
      body,
      lead,
      groups.map(([name, members]) => group(name, members, row, groups.length)),
      !groups.length && h("p.empty", wanted ? "No match here." : "None."),
      elsewhere.map((name) => h("button.more", { onclick: () => show(name) }, `See ${number(found.get(name).length)} under ${name}`)),
    );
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
    const [bold, plain] = [() => highlight([move]), () => highlight()];
    return h("li", { onpointerenter: bold, onfocusin: bold, onpointerleave: plain, onfocusout: plain }, moveLines(move, session));
  }

  return { element: h("div.lists", h("div.heading", tabs, filter), body), draw, show };
}

export const moveTags = (move) => h("span.chips", tag(move.method), move.outage && tag("outage"), tag(move.confidence));

const nowhere = (move) => (!move.replaced ? "deleted" : move.confidence === "unverified" ? "unknown" : "Pending");

export function moveLines(move, { podLink, nodeLink }) {
  return [
    h("div.bar", podLink(move.pod)),
    h("div.bar.way", h("p.route", nodeLink(move.from), " → ", move.likely && "likely ", move.to ? nodeLink(move.to) : nowhere(move)), moveTags(move)),
    h("p.quiet", move.round > 1 && `Round ${move.round}: `, move.reason),
    move.harm && h("p.bad", move.harm),
    move.noSurge && h("p.quiet", `No surge: ${move.noSurge}`),
  ];
}

/** Every refusal of one pod. */
export function skipLines(skips, { podLink, nodeLink }) {
  const [{ pod, node }] = skips;
  const refusal = (skip) => h("p.quiet.refusal", h("span.tag.warn", skip.code), ` ${skip.strategy}: ${skip.detail}`);
  return [h("div.bar", podLink(pod), h("span.quiet", nodeLink(node))), skips.map(refusal)];
}

// The filter looks at what a row shows. "surge" finds the pods that do, and not those that say "No surge".
const moveWords = (move) => [move.pod, move.from, move.to ?? nowhere(move), move.strategy, move.reason, move.method, move.outage && "outage", move.harm, move.confidence];
const skipWords = (skips) => skips.flatMap(({ pod, node, code, strategy, detail }) => [pod, node, code, strategy, detail]);

function baselineList({ totals, change, added, removed }, session) {
  const figures = ([name, old]) => [name[0].toUpperCase() + name.slice(1), number(old), number(old + change[name]), change[name] !== 0 && signed(change[name])];
  return {
    lead: h("div.baseline", table(["", "Baseline", "This policy", "Change"], Object.entries(totals).map(figures))),
    all: [...added.map((move) => ({ ...move, whose: "Only this policy moves" })), ...removed.map((move) => ({ ...move, whose: "Only the baseline moves" }))],
    groupOf: (move) => move.whose,
    row: (move) => h("li", moveLines(move, session)),
    words: moveWords,
  };
}
