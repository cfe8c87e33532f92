// What the views of one scene share: its data, the sliders' edits, links, and the banner for failures.

import { h } from "./dom.js";

export function openSession(index, scene, source, banner) {
  const problems = new Map();
  let open = true;

  function drawProblems() {
    const text = [...new Set(problems.values())].join("\n");
    if (open && banner.textContent !== text) banner.textContent = text;
  }

  const link = (view, params) => `#${new URLSearchParams({ ...(index ? { scene: index } : {}), view, ...params })}`;
  const explains = scene.views.includes("explain");

  return {
    index,
    scene,
    source,
    link,
    edits: {},
    planned: null, // the last plan, and the edits that it was made with
    close: () => (open = false),
    nodeLink: (node) => h("a.name", { href: link("plan", { node }), "data-key": `node/${node}` }, node),
    podLink: (pod) => h(explains ? "a.name" : "span.name", { href: explains && link("explain", { pod }), "data-key": `pod/${pod}` }, pod),

    /** Runs `work`. If it fails, the last good view stays, and the banner says why until the same task succeeds. */
    async attempt(task, work) {
      try {
        await work();
        problems.delete(task);
      } catch (error) {
        if (error.name !== "AbortError") problems.set(task, error.message);
      }
      drawProblems();
    },

    forgetProblems() {
      problems.clear();
      drawProblems();
    },
  };
}
