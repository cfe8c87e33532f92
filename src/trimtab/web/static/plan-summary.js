// The figures above the map, each a link to what it counts, and the legend below it.

import { h, stat } from "./dom.js";
import { count, money, number, percent, signed, sum } from "./format.js";
import { BANDS, level } from "./plan-index.js";

/** `showList` brings a list into sight, which a link cannot do when the address is already its own. */
export function summary({ overview, plan, resource }, { link, nodeLink, scene }, showList) {
  const { nodes, pods, pending } = overview;
  const shift = (before, after) => (before === after ? before : [h("span.was", before), h("span.to", " → "), after]);
  const sorted = (sort, text) => h("a", { href: link("plan", { sort }), "data-key": `figure/${sort}` }, text);
  const listed = (list, text) => h("a", { href: link("plan", { list }), onclick: () => showList(list) }, text);
  const disorder = (name, sort) => sorted(sort, shift(number(plan.disorder.before[name]), number(plan.disorder.after[name])));
  const [before, after] = [(node) => node.use, plan.after].map((useOf) => fullest(nodes, useOf, resource));
  const named = ({ name }) => name && nodeLink(name);
  const waiting = pending > 0 && [", ", h(scene.views.includes("explain") ? "a" : "span", { href: link("explain") }, `${number(pending)} pending`)];
  const { totals, freed, baseline } = plan;
  const besides = freed && [[freed.filled, "filled instead"], [freed.empty, "empty already"]].flatMap(([{ nodes: some }, what]) => (some.length ? `${number(some.length)} ${what}` : []));
  const rounds = totals?.rounds > 1 && `${totals.rounds} rounds · `;
  const dark = totals?.outages > 0 && [h("span.unbroken", count(totals.outages, "outage")), " · "];
  const average = sum(nodes.map((node) => level(node.use, resource))) / (nodes.length || 1);
  return [
    stat("Nodes", sorted("name", number(nodes.length)), [count(pods, "pod"), waiting, ` · ${percent(average)} requested`]),
    plan.known && stat("Moves", listed("Moves", number(totals.moves)), [rounds, dark, listed("Skipped", `${count(totals.staying, "pod")} skipped`)]),
    baseline && stat("Against the baseline", listed("Baseline", more(baseline.change.moves, "move")), more(baseline.change.outages, "outage")),
    stat("Fullest node", sorted(resource, shift(percent(before.level), percent(after.level))), [named(before), before.name !== after.name && [" → ", named(after)]]),
    plan.known && [
      stat("Rule violations", disorder("violations", "violations"), "taints, node affinity"),
      freed
        ? [
            stat("Nodes that can go", sorted("-state", number(freed.nodes.length)), besides.join(" · ")),
            stat("Price in use", shift(money(freed.before), money(freed.after)), freed.saved > 0 && `${number(freed.saved)}% less`),
          ]
        : [stat("Duplicates", disorder("duplicates", "duplicates"), "same owner and node"), stat("Excess load", disorder("excess", "fullest"), "points above 50%")],
    ],
  ];
}

const more = (value, noun) => `${signed(value)} ${noun}${Math.abs(value) === 1 ? "" : "s"}`;

function fullest(nodes, useOf, resource) {
  const levels = nodes.map((node) => ({ name: node.name, level: level(useOf(node), resource) }));
  return levels.reduce((most, each) => (each.level > most.level ? each : most), levels[0] ?? {});
}

export function keys({ overview, plan, after, marked }) {
  const key = (mark, text) => h("span", h(mark), text);
  const ramp = h("span.ramp", "Requested", [0, ...BANDS].map((edge, band) => h(`i.heat-${band}`, band < BANDS.length ? `<${BANDS[band]}%` : `${edge}%+`)));
  if (!overview.detailed) return [ramp, plan.known && [key("i.cell.gives", "pods leave"), key("i.cell.takes", "pods arrive")], key("i.cell.closed", "cordoned or not ready")];
  const moving = [key("i.pod.here", after ? "has arrived" : "will leave"), key("i.pod.away", after ? "has left" : "will arrive")];
  return [
    ramp,
    h("span", "bars: CPU, memory"),
    key("i.pod", "pod"),
    plan.known ? [moving, key("i.pod.skipped", "skipped")] : marked.size > 0 && key("i.pod.here", "this scene's pods"),
  ];
}
