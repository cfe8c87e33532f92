// The map with the plan drawn on it. The map comes first, and never waits for the plan.

import { fill, h, segmented, stat } from "./dom.js";
import { count, highest, number, percent, sum } from "./format.js";
import { latest } from "./http.js";
import { nodeMap } from "./map.js";
import { nodePanel } from "./node-panel.js";
import { BANDS, indexPlan, level } from "./plan-index.js";
import { planLists } from "./plan-lists.js";

const RESOURCES = [["fullest", "CPU or memory"], ["cpu", "CPU"], ["memory", "Memory"], ["pods", "Pods"]];

export function planView(session) {
  const { scene, source, attempt, link } = session;
  const state = { overview: null, plan: indexPlan(), after: false, resource: "fullest", selected: null, planning: scene.plans, marked: new Set(scene.marked) };
  const [stats, controls, legend, side] = [h("div.stats"), h("div.bar"), h("div.legend"), h("aside.card.side")];
  const map = nodeMap(session, state);
  const lists = planLists(session, map.highlight);
  const element = h("div.plan", stats, h("section.card.canvas", { "aria-label": "Map" }, controls, map.element, legend), side);
  const finder = h("input", { type: "search", placeholder: "Go to a node", "aria-label": "Go to a node", "data-key": "find", onkeydown: find });
  const [planSignal, nodeSignal] = [latest(), latest()];

  function change(changes) {
    Object.assign(state, changes);
    element.setAttribute("aria-busy", state.planning);
    if (!state.overview) return;
    fill(stats, summary(state));
    fill(
      controls,
      scene.plans && segmented("Moment", [[false, "Before"], [true, "After"]], state.after, (after) => change({ after })),
      h("span.quiet.grows", { role: "status" }, state.planning && h("span.working", "Planning")),
      !state.overview.detailed && finder,
      segmented("Colour by", RESOURCES, state.resource, (resource) => change({ resource })),
    );
    fill(legend, keys(state));
    if (Object.keys(changes).some((name) => name !== "planning")) map.draw();
  }

  async function refresh() {
    const signal = planSignal();
    await attempt("map", async () => {
      if (!state.overview || scene.live) change({ overview: await source.map(signal) });
    });
    if (scene.plans) await replan(signal);
    if (state.selected) await drawSide();
  }

  async function replan(signal) {
    change({ planning: true });
    await attempt("plan", async () => {
      const { edits } = session;
      const plan = indexPlan(await source.plan(edits, signal));
      session.planned = { plan, edits };
      lists.draw(plan);
      change({ plan });
    });
    if (!signal.aborted) change({ planning: false });
  }

  async function drawSide() {
    const signal = nodeSignal();
    side.hidden = !(state.selected || scene.plans);
    if (!state.selected) return fill(side, lists.element);
    await attempt("node", async () => fill(side, nodePanel(await source.node(state.selected, signal), state.plan, session)));
  }

  async function select(params) {
    state.selected = params.get("node");
    map.markSelected();
    await drawSide();
    side.scrollTop = 0;
    const belowTheMap = side.offsetLeft < map.element.offsetWidth;
    if (state.selected && belowTheMap) side.scrollIntoView({ block: "nearest" });
  }

  function find({ key }) {
    const text = finder.value.trim();
    if (key !== "Enter" || !text) return;
    const names = state.overview.nodes.map((node) => node.name);
    location.hash = link("plan", { node: names.includes(text) ? text : (names.find((name) => name.includes(text)) ?? text) });
  }

  function onKey(key) {
    if (key === "b" && scene.plans) change({ after: !state.after });
    else if (key === "Escape" && state.selected) location.hash = link("plan");
    else return false;
    return true;
  }

  return { element, refresh, select, onKey, follows: true, leave: planSignal };
}

function summary({ overview, plan, resource }) {
  const { nodes, pods, pending } = overview;
  const shift = (before, after) => (before === after ? before : [h("span.was", before), h("span.to", " → "), after]);
  const disorder = (name) => shift(number(plan.disorder.before[name]), number(plan.disorder.after[name]));
  const levels = (useOf) => nodes.map((node) => level(useOf(node), resource));
  const [before, after] = [levels((node) => node.use), levels(plan.after)];
  const staying = plan.verified ? `${count(plan.staying, "pod")} skipped` : "landings not verified";
  return [
    stat("Nodes", number(nodes.length), `${count(pods, "pod")}${pending ? `, ${number(pending)} pending` : ""}`),
    plan.known && stat("Moves", number(plan.moves.length), staying),
    stat("Fullest node", shift(percent(highest(before)), percent(highest(after))), `average ${percent(sum(before) / (nodes.length || 1))}`),
    plan.known && [
      stat("Rule violations", disorder("violations"), "taints, node affinity"),
      stat("Duplicates", disorder("duplicates"), "same owner and node"),
      stat("Excess load", disorder("excess"), "points above 50%"),
    ],
  ];
}

function keys({ overview, plan, after, marked }) {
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
