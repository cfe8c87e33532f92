// The map with the plan drawn on it. The map comes first, and never waits for the plan.

import { fill, h, segmented } from "./dom.js";
import { moment } from "./format.js";
import { historyList } from "./history.js";
import { latest } from "./http.js";
import { lossLists } from "./losses.js";
import { nodeMap } from "./map.js";
import { heading, nodePanel, noSuchNode } from "./node-panel.js";
import { nodeTable } from "./node-table.js";
import { keptScroll } from "./places.js";
import { indexPlan } from "./plan-index.js";
import { planLists } from "./plan-lists.js";
import { keys, summary } from "./plan-summary.js";

const RESOURCES = [["fullest", "CPU or memory"], ["cpu", "CPU"], ["memory", "Memory"], ["pods", "Pods"]];

export function planView(session) {
  const { scene, source, attempt, link } = session;
  const state = { overview: null, plan: indexPlan(), after: false, resource: "fullest", selected: null, zone: null, sort: null, planning: scene.plans, marked: new Set() };
  const [stats, controls, legend, side] = [h("div.stats"), h("div.bar"), h("div.legend"), h("aside.card.side")];
  const [map, table] = [nodeMap(session, state), nodeTable(session, state)];
  const lossOf = lossLists(session);
  const lists = planLists(session, map.highlight);
  const element = h("div.plan", stats, h("section.card.canvas", { "aria-label": "Nodes" }, controls, map.element, table.element, legend), side);
  const finder = h("input", { type: "search", placeholder: "Go to a node", "aria-label": "Go to a node", "data-key": "find", onkeydown: find });
  const [planSignal, nodeSignal, restoreLists] = [latest(), latest(), keptScroll(side, lists.element)];
  const here = (changes) => link("plan", { sort: state.sort, node: state.selected, ...changes });

  function change(changes) {
    Object.assign(state, changes);
    element.setAttribute("aria-busy", state.planning);
    if (!state.overview) return;
    const listed = state.sort != null;
    fill(stats, summary(state, session, showList));
    fill(
      controls,
      segmented("Form", [[false, "Map"], [true, "List"]], listed, (list) => (location.hash = here({ sort: list ? state.resource : null }))),
      scene.plans && segmented("Moment", [[false, "Before"], [true, "After"]], state.after, (after) => change({ after })),
      h("span.quiet.small.grows", state.planning ? h("span.working", { role: "status" }, "Planning") : state.plan.known && `as of ${moment(state.plan.time)}`),
      !state.overview.detailed && finder,
      !listed && segmented("Colour by", RESOURCES, state.resource, (resource) => change({ resource })),
    );
    fill(legend, keys(state));
    [map.element.hidden, legend.hidden, table.element.hidden] = [listed, listed, !listed];
    if (Object.keys(changes).some((name) => name !== "planning")) (listed ? table : map).draw();
  }

  async function refresh() {
    const signal = planSignal();
    await attempt("map", async () => {
      const overview = await source.map(signal);
      change({ overview, marked: new Set(overview.marked) });
    });
    if (scene.plans) await replan(signal);
    if (state.selected) await drawSide();
  }

  async function replan(signal) {
    change({ planning: true });
    await attempt("plan", async () => {
      const plan = indexPlan(await source.plan(session.edits, signal));
      session.notices.post("plan", plan.notices, ["plan", "explain"]);
      lists.draw(plan);
      change({ plan });
    });
    if (!signal.aborted) change({ planning: false });
  }

  function drawSide() {
    const [signal, name] = [nodeSignal(), state.selected];
    side.hidden = !(name || state.zone || scene.plans || scene.histories.length);
    return attempt("node", async () => {
      if (state.zone) return fill(side, h("div.lists", h("div.heading", heading(state.zone, here({}))), h("div.rows", lossOf("zone", state.zone))));
      if (!name) return fill(side, scene.plans ? lists.element : historyList(scene.histories));
      const [node, close] = [await source.node(name, signal), here({ node: null })];
      fill(side, node ? nodePanel(node, state.plan, session, close, lossOf("node", name)) : noSuchNode(name, close));
    });
  }

  async function select(params, returning) {
    const sort = params.get("sort");
    const node = params.has("view") ? params.get("node") : (params.get("node") ?? scene.node);
    const chosen = params.has("node") && node !== state.selected;
    state.selected = node;
    state.zone = state.selected ? null : params.get("zone");
    if (sort != null || state.sort != null) change({ sort });
    map.markSelected();
    await drawSide();
    if (state.zone) return revealSide();
    if (!state.selected) return params.has("list") && !returning ? showList(params.get("list")) : restoreLists();
    side.scrollTop = 0;
    if (chosen) revealSide();
  }

  function showList(name) {
    lists.show(name);
    restoreLists();
    revealSide();
  }

  function revealSide() {
    const belowTheMap = side.offsetLeft <= stats.offsetLeft;
    if (belowTheMap) side.scrollIntoView({ block: "nearest" });
  }

  function find({ key }) {
    const text = finder.value.trim();
    if (key !== "Enter" || !text) return;
    const names = state.overview.nodes.map((node) => node.name);
    const matches = [(name) => name === text, (name) => session.shortName(name) === text, (name) => name.includes(text)];
    location.hash = here({ node: matches.map((match) => names.find(match)).find(Boolean) ?? text });
  }

  function onKey(key) {
    if (key === "b" && scene.plans) change({ after: !state.after });
    else if (key === "Escape" && (state.selected || state.zone)) location.hash = here({ node: null });
    else return false;
    return true;
  }

  return { element, refresh, select, onKey, follows: true, leave: planSignal };
}
