// One node on the map.

import { h } from "./dom.js";
import { percent } from "./format.js";
import { FREED, heat, level } from "./plan-index.js";

function tile(classes, node, { plan, after, resource }, ...children) {
  const use = after ? plan.after(node) : node.use;
  const [leaving, arriving] = [plan.leaving(node.name).length, plan.arriving(node.name).length];
  const facts = [`CPU ${percent(use.cpu)}`, `memory ${percent(use.memory)}`, node.state, plan.classOf(node.name), plan.outcomeOf(node.name), ...node.taints];
  const label = `${node.name}: ${[...facts, leaving && `${leaving} leaving`, arriving && `${arriving} arriving`].filter(Boolean).join(", ")}`;
  const attributes = { "data-node": node.name, "data-key": node.name, tabindex: -1, "aria-label": label, title: label };
  return h(`button.${classes}.${heat(level(use, resource))}.${node.state ? "closed" : ""}`, attributes, children);
}

export function nodeCell(node, state) {
  const { leaving, arriving } = state.plan;
  const [out, into] = [leaving(node.name).length, arriving(node.name).length];
  return tile(`cell.${out > into ? "gives" : into ? "takes" : ""}`, node, state);
}

export function nodeCard(node, title, state) {
  const { plan, after, resource } = state;
  const [shown, other] = after ? [plan.after(node), node.use] : [node.use, plan.after(node)];
  const flag = plan.outcomeOf(node.name) || node.state || (node.taints.length > 0 && "tainted");
  return tile(
    "node",
    node,
    state,
    h("span.title", h("span.name", h("bdi", title)), h("b", percent(level(shown, resource)))),
    ["cpu", "memory"].map((name) => meter(shown[name], other[name])),
    h("span.pods", pods(node, state)),
    flag && h(`span.flag.${flag === FREED ? "good" : ""}`, flag),
  );
}

/** A bar, with a tick where it stands on the other side of the plan. */
export function meter(value = 0, other = value) {
  const vars = { value: `${Math.min(100, value)}%`, other: `${Math.min(100, other)}%` };
  return h(`span.meter.${heat(value)}.${other === value ? "" : "shifts"}`, { vars });
}

function pods(node, { plan, after, marked }) {
  const square = (kind, pod, remark) => h(`i.pod.${kind}`, { "data-pod": pod, title: remark ? `${pod}\n${remark}` : pod });
  const moving = (here) => (move) => square(here ? "here" : "away", move.pod, `${move.from} → ${move.to ?? "no node"}: ${move.reason}`);
  const staying = node.pods.filter((pod) => !plan.moveOf(pod));
  const skipped = staying.flatMap((pod) => plan.skipsOf(pod).slice(0, 1));
  return [
    staying.filter((pod) => !plan.skipsOf(pod).length).map((pod) => square(marked.has(pod) ? "here" : "", pod)),
    skipped.map((skip) => square("skipped", skip.pod, `${skip.code}: ${skip.detail}`)),
    plan.leaving(node.name).map(moving(!after)),
    plan.arriving(node.name).map(moving(after)),
  ];
}
