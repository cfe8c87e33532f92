// The tour's narration, and the way from scene to scene.

import { h } from "./dom.js";

export function sceneBar(scenes, index) {
  const { title, text } = scenes[index];
  const turn = (to, label) =>
    h(to > index ? "button.primary" : "button", { "data-key": label, disabled: !scenes[to], onclick: () => (location.hash = `scene=${to}`) }, label);
  const step = (scene, to) =>
    h("a", { href: `#scene=${to}`, title: scene.title, "aria-label": scene.title, "aria-current": to === index && "step", "data-key": `step/${to}` });
  return h(
    "section.story",
    h("div", h("span.label", `Scene ${index + 1} of ${scenes.length}`), h("h1", title), h("p", text)),
    h("nav", { "aria-label": "Scenes" }, h("div.steps", scenes.map(step)), turn(index - 1, "Back"), turn(index + 1, "Next")),
  );
}
