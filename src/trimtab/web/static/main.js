// The page as `trimtab ui` serves it.

import { h } from "./dom.js";
import { explainView } from "./explain-view.js";
import { get, post } from "./http.js";
import { planView } from "./plan-view.js";
import { sentinelView } from "./sentinel-view.js";
import { startShell } from "./shell.js";
import { simulationView } from "./simulation-view.js";
import { voteView } from "./vote-view.js";

function sourceOf(index) {
  const at = (name) => `api/scenes/${index}/${name}`;
  return {
    status: () => get(at("status")),
    map: (signal) => get(at("map"), null, signal),
    node: (name, signal) => get(at("node"), { name }, signal),
    pods: (text, signal) => get(at("pods"), { text }, signal),
    audits: () => get(at("audits")),
    tuning: (edits, signal) => post(at("tuning"), { edits }, signal),
    plan: (edits, signal) => post(at("plan"), { edits }, signal),
    explain: (pod, edits, signal) => post(at("explain"), { pod, edits }, signal),
    simulation: (cycles, edits, signal) => post(at("simulation"), { cycles, edits }, signal),
  };
}

const views = { plan: planView, explain: explainView, simulation: simulationView, sentinel: sentinelView, vote: voteView };

get("api/scenes").then(
  (scenes) => startShell(scenes, sourceOf, views),
  (error) => document.body.append(h("p.banner", { role: "alert" }, error.message)),
);
