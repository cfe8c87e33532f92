// The same policy for several cycles: as upstream would run it, and as trimtab would.

import { columnChart } from "./chart.js";
import { card, fill, h, segmented, table, whenChanged } from "./dom.js";
import { count, highest, moment, money, number, sum } from "./format.js";
import { latest } from "./http.js";
import { lossRows } from "./losses.js";

const SIDES = ["upstream", "trimtab"];
const CYCLES = [3, 5, 10, 20];
const MOST_LOOPS = 12;
const MOST_COLUMNS = 24; // what a phone has room for
const MOST_LABELS = 10;

// Each measure: its name, what it counts, and how to read it from a run or from one of its cycles.
const COSTS = [
  ["Evictions", "in all", (run) => run.evictions],
  ["Came back", "to the node they left", (run) => run.returned],
  ["Stranded", "Pending at the end", (run) => run.stranded],
  ["Looping workloads", "evicted again", (run) => run.loops.length],
];
const DISORDER = [
  ["Rule violations", "violations"],
  ["Duplicates", "duplicates"],
  ["Excess load", "excess"],
];
const IN_USE = [
  ["Nodes", "nodes"],
  ["Their price", "price", money],
];

export function simulationView(session) {
  const [controls, body] = [h("div.bar"), h("div.stack")];
  const nextSignal = latest();
  const draw = whenChanged((simulation) => fill(body, comparison(simulation)));
  let cycles = 5;
  let asOf = "";

  function drawControls(busy) {
    const choice = segmented("Cycles", CYCLES.map((each) => [each, `${each} cycles`]), cycles, (each) => ((cycles = each), refresh()));
    const status = busy ? h("span.working", "Simulating") : `Both sides run the same policy in the engine, from the same cluster${asOf}. Nothing is evicted.`;
    fill(controls, h("span.quiet", { role: "status" }, status), !session.scene.simulated && choice);
  }

  async function refresh() {
    const signal = nextSignal();
    drawControls(true);
    await session.attempt("simulation", async () => {
      const { time, warnings, ...simulation } = await session.source.simulation(cycles, session.edits, signal);
      asOf = time ? ` as of ${moment(time)}` : "";
      session.notices.post("simulation", warnings, ["simulation"]);
      draw(simulation);
    });
    if (!signal.aborted) drawControls(false);
  }

  return { element: h("div.stack.simulation", controls, body), refresh, follows: true, leave: nextSignal };
}

function comparison(simulation) {
  const runs = SIDES.map((side) => simulation[side]);
  const cost = ([name, remark, read]) => versus(name, remark, runs.map(read));
  const left = ([name, field]) => versus(name, `${number(simulation.before[field])} at the start`, runs.map((run) => run.disorder[field]), simulation.before[field]);
  const used = ([name, field, spell = number]) => versus(name, `${spell(simulation.inUse[field])} at the start`, runs.map((run) => run.inUse[field]), simulation.inUse[field], spell);
  const { whatIf, pendingPods: pending } = simulation;
  const disorder = card(["Disorder left", h("span.quiet", "less is better")], (simulation.packs ? DISORDER.slice(0, 1) : DISORDER).map(left));
  const inUse = card(["Nodes in use", h("span.quiet", "at the end")], h("div.measures", IN_USE.map(used)));
  return [
    (whatIf || pending.length > 0) && card(whatIf ? "What goes down" : "Before the first cycle", h("div.loss", lossRows({ ...whatIf, pending }))),
    card(["What it costs", h("span.quiet", `over ${count(runs[0].cycles.length, "cycle")}`)], h("div.measures", COSTS.map(cost))),
    h("div.pair", perCycle(runs), simulation.packs ? h("div.stack", inUse, disorder) : disorder),
    !simulation.packs && inUse,
    h("div.pair", SIDES.map((side) => loops(side, simulation[side].loops))),
    simulation.notes.slice(simulation.changes.length).map((text) => h("p.quiet", text)),
  ];
}

function versus(name, remark, values, scale = 0, spell = number) {
  const most = highest([scale, ...values]) || 1;
  const row = (side, at) => [
    h("span.quiet", side),
    h("span.track", h(`i.${side}`, { vars: { value: `${(values[at] / most) * 100}%` } })),
    h("strong.figure", spell(values[at])),
  ];
  return h("div.versus", h("h3", name, " ", h("span.quiet.small", remark)), SIDES.map(row));
}

/** In a long run, a column adds up several cycles. */
function perCycle(runs) {
  const length = runs[0].cycles.length;
  const span = Math.ceil(length / MOST_COLUMNS);
  const starts = Array.from({ length: Math.ceil(length / span) }, (_, index) => index * span);
  const labelEvery = Math.ceil(starts.length / MOST_LABELS);
  const total = (run, start, field) => sum(run.cycles.slice(start, start + span).map((cycle) => cycle[field]));
  const totals = starts.map((start) => runs.map((run) => ({ evictions: total(run, start, "evictions"), returned: total(run, start, "returned") })));
  const column = (bar) => (sides, index) => {
    const [first, last] = [starts[index] + 1, Math.min(length, starts[index] + span)];
    const figures = sides.map(({ evictions, returned }, at) => `${SIDES[at]} ${evictions} (${returned} came back)`);
    const label = `${first === last ? `Cycle ${first}` : `Cycles ${first} to ${last}`}: ${figures.join(", ")}`;
    const back = ({ evictions, returned }) => returned > 0 && h("i.back", { vars: { value: `${(returned / evictions) * 100}%` } });
    const bars = sides.map((side, at) => bar(SIDES[at], side.evictions, labelEvery === 1 && number(side.evictions), back(side)));
    return h("div.column", { role: "img", title: label, "aria-label": label }, bars, index % labelEvery === 0 && h("span", `${first}`));
  };
  const title = span > 1 ? `Evictions in each ${span} cycles` : "Evictions in each cycle";
  return card(
    title,
    columnChart(title, highest(totals.flat().map((side) => side.evictions)), (bar) => totals.map(column(bar))),
    h("div.legend", SIDES.map((side) => h("span", h(`i.swatch.${side}`), side)), h("span", h("i.swatch.back"), "came back to the same node")),
  );
}

function loops(side, found) {
  const row = (loop) => [h("span.name", loop.workload), number(loop.evictions), number(loop.again), h("span.quiet.small", loop.strategies.join(", "))];
  const rows = (some) => table(["Workload", "Evictions", "Again", "By"], some.map(row));
  return card(
    `Workloads that loop under ${side}`,
    found.length ? rows(found.slice(0, MOST_LOOPS)) : h("p.quiet", "None: no replacement was evicted in its turn."),
    found.length > MOST_LOOPS && h("details", h("summary", `${number(found.length - MOST_LOOPS)} more`), rows(found.slice(MOST_LOOPS))),
  );
}
