// One decision: the verdict, what each filter removed, the scores, and the victims.

import { card, h, table } from "./dom.js";
import { count, number, requests } from "./format.js";
import { labelChips } from "./node-panel.js";
import { moveTags } from "./plan-lists.js";
import { scoreBars } from "./scores.js";

// By phase. A pod that has a node is decided afresh, as if it were gone.
const AFRESH = "A new pod like it would ";
const OPENINGS = {
  Running: ["Runs on ", "Scheduled again now, it would "],
  Pending: ["Is starting on ", "Scheduled again now, it would "],
  Terminating: ["Is terminating on ", AFRESH],
  Succeeded: ["Has finished on ", AFRESH],
  Failed: ["Has failed on ", AFRESH],
};

/** `fate` is what the plan does with the pod, if there is a plan. `compared` are captions with their decisions. */
export function explanation(decision, compared, fate, session) {
  const { pod, workload, scheduler, priority, labels, preemption, best } = decision;
  const [, kind, owner] = workload.split("/");
  const outcome = ([caption, each]) => card(`${caption}: ${each.chosen} wins`, scoreBars(each, session));
  return [
    compared.length > 0 && h("div.pair.compared", compared.map(outcome)),
    h(
      "section.card",
      h("h2.name.large", pod),
      h("p.quiet", [kind === "Pod" ? "no owner" : `${kind} ${owner}`, requests(decision.requests), `priority ${number(priority)}`, scheduler].join(" · ")),
      h("p.verdict", verdict(decision, session)),
      fate && inThePlan(fate, decision, session),
      decision.heldBack && h("p.caution", `It is not in the queue yet: ${decision.heldBack}`),
      decision.doubt && h("p.caution", `Unverified: ${decision.doubt}.`),
      decision.message && h("p.message", decision.message),
      labelChips(labels),
    ),
    preemption && victims(preemption, session),
    card("Filters", funnel(decision, session)),
    best.length > 1 && !compared.length && card(["Scores", h("span.quiet", `the best of ${count(decision.feasible, "node")}, weighted`)], scoreBars(decision, session)),
  ];
}

function verdict({ node, phase, chosen, tied, preemption, feasible }, { nodeLink }) {
  const ties = tied > 1 ? `, tied with ${count(tied - 1, "other")}` : feasible === 1 ? ", the only node that fits" : "";
  const [state, supposing] = OPENINGS[phase] ?? ["Is bound to ", AFRESH];
  const opening = node ? [state, nodeLink(node), ". ", supposing] : supposing === AFRESH ? `It is ${phase}, and never had a node. ${AFRESH}` : "It would ";
  if (chosen) return [opening, chosen === node && supposing !== AFRESH ? "come back to " : "go to ", nodeLink(chosen), ties, "."];
  if (preemption) return [opening, `preempt ${count(preemption.victims.length, "pod")} on `, nodeLink(preemption.node), "."];
  return [opening, "fit nowhere."];
}

/** The plan may name another node than the verdict does, since it counts the moves before this one. */
function inThePlan({ planning, move, skips, preemptor, ...room }, { node, phase }, session) {
  const { nodeLink, podLink } = session;
  if (planning) return h("p.fate.quiet", h("span.working", "Planning"));
  if (!node && phase === "Pending" && !move) return room.verified && h("p.fate", roomFor(room, session));
  if (preemptor) return h("p.fate", h("span.tag.bad", "victim"), " The scheduler would preempt it for ", podLink(preemptor), ", and the plan counts on that.");
  if (move) {
    const action = move.to && !move.likely ? ["moves it to ", nodeLink(move.to), " in its turn"] : "evicts it";
    return h("p.fate", h("span.tag.accent", move.strategy), " The plan ", action, `: ${move.reason} `, moveTags(move), move.noSurge && h("span.quiet", ` No surge: ${move.noSurge}`));
  }
  if (!skips.length) return h("p.fate", "No strategy of the policy picked it, so the plan leaves it alone.");
  return skips.map((skip) => h("p.fate", h("span.tag.warn", skip.code), ` ${skip.strategy} skips it: ${skip.detail}`));
}

function roomFor({ placing, giving }, { nodeLink, podLink }) {
  if (!placing) return "The plan makes no room for it.";
  if (!placing.afterMoves) return ["The plan holds room for it on ", nodeLink(placing.node), ", before any move."];
  return ["The plan makes room for it on ", nodeLink(placing.node), giving.map((pod, at) => [at ? ", " : " by moving ", podLink(pod)]), "."];
}

function funnel({ nodes, feasible, filters }, { nodeLink }) {
  const share = (value) => `${(value / (nodes || 1)) * 100}%`;
  const step = (name, left, removed, reasons) =>
    h(
      "div.step",
      h("b", name),
      h("span.track", h("i.left", { vars: { value: share(left) } }), h("i.removed", { vars: { value: share(removed) } })),
      h("span.figure", removed ? h("span.minus", `−${number(removed)}`) : number(left)),
      reasons,
    );
  const reason = (each) =>
    h("p.quiet", `${number(each.count)} ${each.reason}: `, each.nodes.map((name, at) => [at > 0 && ", ", nodeLink(name)]), each.count > each.nodes.length && ", …");
  let left = nodes;
  return [
    step("All nodes", nodes, 0),
    filters.map(({ plugin, removed, reasons }) => step(plugin, (left -= removed), removed, reasons.map(reason))),
    step("Feasible", feasible, 0),
  ];
}

function victims({ node, victims: pods, budgetViolations }, { podLink }) {
  return card(
    ["Preemption", h("span.quiet", `${count(pods.length, "victim")} on ${node}`)],
    budgetViolations > 0 && h("p.caution", `${number(budgetViolations)} of them would break a disruption budget.`),
    table(["Victim", "Priority", "Frees"], pods.map((pod) => [podLink(pod.pod), number(pod.priority), requests(pod.requests)])),
  );
}
