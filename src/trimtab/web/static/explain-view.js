// Find a pod, and see why it goes where it goes.

import { fill, h, whenChanged } from "./dom.js";
import { explanation } from "./explanation.js";
import { number } from "./format.js";
import { latest } from "./http.js";

export function explainView(session) {
  const { scene, source, attempt, link } = session;
  const search = h("input", { type: "search", placeholder: "Find a pod", "aria-label": "Find a pod", oninput: find, onkeydown });
  const [results, body] = [h("div.rows"), h("div.explanation")];
  const [findSignal, explainSignal] = [latest(), latest()];
  const draw = whenChanged(([decision]) => fill(body, explanation(decision, session)));
  let found = { pods: [], total: 0 };
  let pod = scene.explain;

  function drawResults() {
    const row = (each) =>
      h(
        "a.found",
        { href: link("explain", { pod: each.pod }), "data-key": each.pod, "aria-current": each.pod === pod && "true" },
        h("span.name", each.pod),
        each.node ? h("span.quiet.small", each.node) : h("span.tag.warn", each.phase),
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

  function explain() {
    drawResults();
    return pod && attempt("explain", async () => draw([await source.explain(pod, session.edits, explainSignal()), session.edits, session.planned?.edits]));
  }

  async function refresh() {
    await find();
    pod ??= found.pods[0]?.pod;
    await explain();
  }

  function select(params) {
    pod = params.get("pod") ?? pod;
    if (params.has("pod")) explain();
  }

  const finder = h("aside.card.side.finder", h("div.lists", h("div.heading", search), results));
  return { element: h("div.explain", finder, body), refresh, select, follows: true };
}
