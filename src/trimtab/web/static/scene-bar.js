// The tour's narration, and the way from scene to scene. A question and its answer share a title, and count as one.

import { h } from "./dom.js";

const CLICKER = { PageUp: -1, PageDown: 1 };
const KEYBOARD = { "[": -1, "]": 1, ArrowLeft: -1, ArrowRight: 1 };

export function sceneBar(scenes, index) {
  const { title, text } = scenes[index];
  const starts = scenes.flatMap((scene, at) => (scene.title === scenes[at - 1]?.title ? [] : [at]));
  const current = starts.findLast((start) => start <= index);
  const asking = scenes[index + 1]?.title === title;
  const turn = (to, key, label) =>
    h(to > index ? "button.primary" : "button", { "data-key": key, disabled: !scenes[to], onclick: () => (location.hash = `scene=${to}`) }, label);
  const step = (to) =>
    h("a", { href: `#scene=${to}`, title: scenes[to].title, "aria-label": scenes[to].title, "aria-current": to === current && "step", "data-key": `step/${to}` });
  return h(
    "section.story",
    h("div", h("span.label", `Scene ${starts.indexOf(current) + 1} of ${starts.length}`), h("h1", title), h(asking ? "p.question" : "p", text)),
    h("nav", { "aria-label": "Scenes" }, h("div.steps", starts.map(step)), turn(index - 1, "back", "Back"), turn(index + 1, "next", asking ? "Answer" : "Next")),
  );
}

/** -1 or 1 for a key that turns the scene. A text box or a slider keeps its own keys. */
export function sceneTurn({ key, target }) {
  return CLICKER[key] ?? (target.matches("input, select") ? 0 : KEYBOARD[key]);
}
