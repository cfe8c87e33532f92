// The page as `trimtab ui` serves it.

import { h } from "./dom.js";
import { explainView } from "./explain-view.js";
import { get, impatient, post, unlessMissing } from "./http.js";
import { planView } from "./plan-view.js";
import { reportView } from "./report-view.js";
import { sentinelView } from "./sentinel-view.js";
import { startShell } from "./shell.js";
import { simulationView } from "./simulation-view.js";
import { voteView } from "./vote-view.js";

function sourceOf(index) {
  const at = (name) => `api/scenes/${index}/${name}`;
  return {
    status: () => get(at("status"), null, impatient()),
    map: (signal) => get(at("map"), null, signal),
    node: (name, signal) => unlessMissing(get(at("node"), { name }, signal)),
    pods: (text, signal) => get(at("pods"), { text }, signal),
    clusters: (signal) => get(at("clusters"), null, signal),
    history: (cluster, signal) => get(at("history"), { cluster }, signal),
    disruptions: (cluster, signal) => get(at("disruptions"), { cluster }, signal),
    audit: (cluster, time, signal) => get(at("audit"), { cluster, at: time }, signal),
    tuning: (edits, signal) => post(at("tuning"), { edits }, signal),
    plan: (edits, signal) => post(at("plan"), { edits }, signal),
    explain: (pod, edits, signal) => unlessMissing(post(at("explain"), { pod, edits }, signal)),
    report: (signal) => post(at("report"), {}, signal),
    simulation: (cycles, edits, signal) => post(at("simulation"), { cycles, edits }, signal),
  };
}

const views = { plan: planView, explain: explainView, simulation: simulationView, report: reportView, sentinel: sentinelView, vote: voteView };

get("api/scenes").then(
  (scenes) => startShell(scenes, sourceOf, views),
  (error) => document.body.append(h("p.banner", { role: "alert" }, error.message)),
);
