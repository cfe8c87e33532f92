// A plan, arranged for the questions that the map and the lists ask.

import { count, groupBy } from "./format.js";

const NO_PLAN = { risks: [], moves: [], later: [], staying: [], notes: [], warnings: [], nodes: {}, classes: [], verified: true, disorder: { before: { nodes: {} }, after: { nodes: {} } } };
const UNVERIFIED = "Landings are not verified (--no-verify). The figures after the plan put each replacement where the engine would.";

export const FREED = "can go";
const FILLED = "is filled";

export function indexPlan(given = NO_PLAN) {
  const wholeCycle = [...given.moves, ...given.later].map((move) => ({ ...move, to: move.to ?? move.likely }));
  const plan = { ...given, moves: wholeCycle, skipped: given.staying };
  const drift = [plan.disorder.before, plan.disorder.after].map(({ nodes }) => new Map(Object.entries(nodes)));
  const lookup = (groups) => (key) => groups.get(key) ?? [];
  const changed = new Map(Object.entries(plan.nodes));
  const moves = new Map(plan.moves.map((move) => [move.pod, move]));
  const skips = groupBy(plan.skipped, (skip) => skip.pod);
  const outcomes = new Map([...(plan.freed?.filled.nodes ?? []).map((node) => [node, FILLED]), ...(plan.freed?.nodes ?? []).map((node) => [node, FREED])]);
  const { placed = [], exceeded = [] } = plan;
  const classes = new Map(
    plan.classes.flatMap((each) => ["underused", "overused"].flatMap((name) => each[name].map((node) => [node, name]))),
  );
  return {
    ...plan,
    known: given !== NO_PLAN,
    notices: [...exceeded.map((limit) => ({ tone: "bad", text: `Over the limit: ${limit}.` })), ...plan.risks.map((risk) => noticeOf(risk, plan)), ...plan.warnings, ...(plan.verified ? [] : [UNVERIFIED])],
    staying: [...skips.values()], // for each skipped pod, its refusals
    moveOf: (pod) => moves.get(pod),
    skipsOf: lookup(skips),
    leaving: lookup(groupBy(plan.moves, (move) => move.from)),
    arriving: lookup(groupBy(plan.moves, (move) => move.to)),
    driftOf: (node, after) => drift[Number(after)].get(node) ?? {},
    classOf: (node) => classes.get(node),
    outcomeOf: (node) => outcomes.get(node),
    placingOf: (pod) => placed.find((each) => each.pod === pod),
    preemptorOf: (pod) => placed.find((each) => each.victims.includes(pod))?.pod,
    after: (node) => changed.get(node.name)?.final ?? node.use,
  };
}

function noticeOf({ kind, summary, moves, workloads }, plan) {
  const advice = plan.verified ? "They were accepted by --allow-outage, or by noOutage: false" : "Without --no-verify they are refused";
  const outage = `The plan leaves ${count(workloads.length, "workload")} with no Ready pod for a while. ${advice}.`;
  return { tone: "bad", text: [kind === "outage" ? outage : `${summary} (${count(moves, "pod")}).`, ...workloads].join("\n") };
}

/** The percentage that colours a node. */
export function level(use, resource) {
  return resource === "fullest" ? Math.max(use.cpu ?? 0, use.memory ?? 0) : (use[resource] ?? 0);
}

export const BANDS = [20, 40, 60, 80];
export const heat = (value) => `heat-${BANDS.filter((edge) => value >= edge).length}`;
