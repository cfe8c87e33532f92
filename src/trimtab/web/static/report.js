// The page as a file: the same views, answered from the data beside them.

import { planView } from "./plan-view.js";
import { reportView } from "./report-view.js";
import { startShell } from "./shell.js";
import { simulationView } from "./simulation-view.js";

const data = JSON.parse(document.getElementById("data").textContent);
const named = (nodes, name) => nodes.find((node) => node.name === name);

const source = {
  map: async () => data.map,
  plan: async () => data.plan,
  simulation: async () => data.simulation,
  report: async () => data.report,
  node: async (name) => named(data.nodes, name) ?? named(data.map.nodes, name),
};

startShell([data.scene], () => source, { plan: planView, simulation: simulationView, report: reportView });
