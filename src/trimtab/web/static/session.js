// What the views of one scene share: its data, the sliders' edits, links, the notices, and the banner for failures.

import { h } from "./dom.js";
import { noticeBoard } from "./notices.js";

const ON_THE_CLUSTER = ["plan", "explain", "simulation"];
const MOST_CHANGES = 4;

const whatIf = (changes) => (changes.length > MOST_CHANGES ? [[`${changes.length} changes`, ...changes].join("\n")] : changes);

export function openSession(index, scene, source) {
  const [banner, notices, problems] = [h("p.banner", { role: "alert" }), noticeBoard(), new Map()];
  const tellBrake = (text) => notices.post("brake", text ? [{ tone: "bad", text }] : []);
  tellBrake(scene.brake);
  notices.post("what if", whatIf(scene.changes ?? []).map((text) => ({ tone: "accent", text: `What if: ${text}` })));
  notices.post("scene", scene.warnings, [...ON_THE_CLUSTER, "report"]);

  function drawProblems() {
    const text = [...new Set([...problems.values()].map((error) => error.message))].join("\n");
    if (banner.textContent !== text) banner.textContent = text;
  }

  function link(view, params = {}) {
    const given = Object.entries({ scene: index || null, view, ...params }).filter(([, value]) => value != null);
    return `#${new URLSearchParams(given)}`;
  }

  /** Without its domain, which on EKS is most of the name and the same for all. An address stays whole. */
  function shortName(node) {
    const [host] = node.split(".");
    return /[a-z]/.test(host) && !scene.namesakes.includes(host) ? host : node;
  }

  const explains = scene.views.includes("explain");

  return {
    index,
    scene,
    source,
    link,
    shortName,
    banner,
    notices,
    tellBrake,
    edits: {},
    tunable: ON_THE_CLUSTER.filter((view) => !(view === "simulation" && scene.simulated)),
    nodeLink: (node, sort) => h("a.name", { href: link("plan", { sort, node }), title: node, "data-key": `node/${node}` }, shortName(node)),
    podLink: (pod) => h(explains ? "a.name" : "span.name", { href: explains && link("explain", { pod }), "data-key": `pod/${pod}` }, pod),

    /** Runs `work`. If it fails, the last good view stays, and the banner says why until the same task succeeds. */
    async attempt(task, work) {
      try {
        await work();
        problems.delete(task);
      } catch (error) {
        if (error.name !== "AbortError") problems.set(task, error);
      }
      drawProblems();
    },

    /** Some question of the view has not reached the server, so it must be asked again. */
    wasCutOff: () => [...problems.values()].some((error) => error.offline),

    forgetProblems() {
      problems.clear();
      drawProblems();
    },
  };
}
