// Find a pod, and see why it goes where it goes.

import { fill, h, whenChanged } from "./dom.js";
import { explanation } from "./explanation.js";
import { number } from "./format.js";
import { latest } from "./http.js";
import { keptScroll } from "./places.js";
import { indexPlan } from "./plan-index.js";

export function explainView(session) {
  const { scene, source, attempt, link } = session;
  const search = h("input", { type: "search", placeholder: "Find a pod", "aria-label": "Find a pod", oninput: find, onkeydown });
  const [results, body] = [h("div.rows"), h("div.explanation")];
  const finder = h("aside.card.side.finder", h("div.lists", h("div.heading", search), results));
  const [findSignal, explainSignal, planSignal, restoreResults] = [latest(), latest(), latest(), keptScroll(finder, results)];
  let found = { pods: [], total: 0 };
  let pod = scene.explain;
  let answer; // the pod that was asked about, and its decision if it exists
  let planned; // the plan, or null if it failed, and the edits that it was made with

  const drawChanged = whenChanged(([{ name, decision, compared }, fate]) =>
    fill(body, decision ? explanation(decision, compared, fate, session) : h("p.card.empty", `There is no pod ${name}. It may have been deleted.`)),
  );

  function draw() {
    if (answer) drawChanged([answer, scene.plans && fateOf(answer.name)]);
  }

  function fateOf(name) {
    if (planned?.edits !== session.edits) return { planning: true };
    if (!planned.plan) return null;
    const { moveOf, skipsOf, placingOf, preemptorOf, leaving, verified } = planned.plan;
    const placing = placingOf(name);
    return { move: moveOf(name), skips: skipsOf(name), preemptor: preemptorOf(name), placing, giving: leaving(placing?.node).map(({ pod }) => pod), verified };
  }

  function drawResults() {
    const row = (each) =>
      h(
        "a.found",
        { href: link("explain", { pod: each.pod }), "data-key": each.pod, "aria-current": each.pod === pod && "true" },
        h("span.name", each.pod),
        each.phase === "Running" ? h("span.quiet.small", session.shortName(each.node ?? "")) : h("span.tag.warn", each.phase),
      );
    const rest = found.total - found.pods.length;
    fill(results, found.pods.map(row), rest > 0 && h("p.empty", `${number(rest)} more: type to narrow`), !found.total && h("p.empty", "No pod matches."));
  }

  function find() {
    return attempt("search", async () => {
      found = await source.pods(search.value, findSignal());
      drawResults();
    });
  }

  async function onkeydown({ key }) {
    if (key === "ArrowDown") results.querySelector("a")?.focus();
    if (key !== "Enter") return;
    await find();
    if (found.total) location.hash = link("explain", { pod: found.pods[0].pod });
  }

  async function explain() {
    const name = pod;
    drawResults();
    if (name) await attempt("explain", async () => (answer = await decide(name, explainSignal())));
    draw();
  }

  async function decide(name, signal) {
    const ask = (each) => source.explain(each, session.edits, signal);
    const pairs = name === scene.explain ? scene.compared.map(async ([caption, each]) => [caption, await ask(each)]) : [];
    const [decision, ...compared] = await Promise.all([ask(name), ...pairs]);
    return { name, decision, compared };
  }

  async function replan(signal) {
    const { edits } = session;
    let plan = null;
    await attempt("plan", async () => {
      plan = indexPlan(await source.plan(edits, signal));
      session.notices.post("plan", plan.notices, ["plan", "explain"]);
    });
    if (!signal.aborted) planned = { plan, edits };
    draw();
  }

  async function refresh() {
    const signal = planSignal();
    await find();
    pod ??= found.pods[0]?.pod;
    await explain();
    if (scene.plans) await replan(signal);
  }

  async function select(params) {
    pod = params.get("pod") ?? pod;
    restoreResults();
    if (params.has("pod")) await explain();
  }

  function leave() {
    planSignal();
    planned = undefined;
    draw();
  }

  return { element: h("div.explain", finder, body), refresh, select, leave, follows: true };
}
