// The frame round the views: tabs, scenes, the sliders' panel, and the address, which holds where you are.

import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { repeat } from "./http.js";
import { sceneBar } from "./scene-bar.js";
import { openSession } from "./session.js";
import { themeButton } from "./theme.js";
import { tuner } from "./tuner.js";

const LABELS = { plan: "Plan", explain: "Explain", simulation: "Simulation", sentinel: "Sentinel", vote: "Vote" };
const TUNABLE = ["plan", "explain", "simulation"];

export function startShell(scenes, sourceOf, viewMakers) {
  const [header, story, main] = [h("header.top"), h("div"), h("main")];
  const banner = h("p.banner", { role: "alert" });
  const tuning = h("aside.tuner", { "aria-label": "Weights and thresholds", hidden: true });
  document.body.append(header, story, banner, h("div.workspace", tuning, main));
  let session, views, viewName, stopFollowing;
  let tunerOpen = false;

  function route() {
    const params = new URLSearchParams(location.hash.slice(1));
    const index = Object.hasOwn(scenes, Number(params.get("scene"))) ? Number(params.get("scene")) : 0;
    if (index !== session?.index) enterScene(index);
    const asked = session.scene.views.includes(params.get("view")) ? params.get("view") : session.scene.view;
    if (asked !== viewName) {
      views.get(viewName)?.leave?.();
      viewName = asked;
      if (!views.has(asked)) views.set(asked, viewMakers[asked](session));
      session.forgetProblems();
      fill(main, views.get(asked).element);
      views.get(asked).refresh();
    }
    views.get(asked).select?.(params);
    drawHeader();
  }

  function enterScene(index) {
    views?.get(viewName)?.leave?.();
    stopFollowing?.();
    session?.close();
    session = openSession(index, scenes[index], sourceOf(index), banner);
    [views, viewName] = [new Map(), null];
    document.title = `${session.scene.title} · trimtab`;
    fill(story, scenes.length > 1 && sceneBar(scenes, index));
    fill(tuning, session.scene.sliders.length > 0 && tuner(session, () => views.get(viewName).refresh()));
    stopFollowing = session.scene.live ? repeat(follower(session), 1500) : null;
  }

  function follower({ scene, source, attempt }) {
    let seen = scene.revision;
    return () =>
      attempt("following", async () => {
        const { revision, problem } = await source.status();
        if (problem) throw new Error(`out of step with the cluster: ${problem}`);
        const changed = seen !== revision;
        seen = revision;
        if (changed && views.get(viewName).follows) await views.get(viewName).refresh();
      });
  }

  function toggleTuner() {
    tunerOpen = !tunerOpen;
    drawHeader();
  }

  function drawHeader() {
    const { scene, link } = session;
    const tunable = scene.sliders.length > 0 && TUNABLE.includes(viewName) && !(viewName === "simulation" && scene.simulated);
    const tab = (name) =>
      h("a", { href: link(name), "data-key": name, "aria-current": name === viewName && "page" }, name === "plan" && !scene.plans ? "Map" : LABELS[name]);
    tuning.hidden = !(tunable && tunerOpen);
    fill(
      header,
      h("span.brand", h("span.mark", h("i"), h("i"), h("i"), h("i")), "trimtab"),
      scenes.length === 1 && h("h1", scene.title),
      scene.live && h("span.tag.good", "live"),
      h("nav", { "aria-label": "Views" }, scene.views.map(tab)),
      h("span.about.quiet", `Kubernetes ${scene.kubernetes}`, scene.made && ` · ${moment(scene.made)}`),
      tunable && h("button", { "data-key": "tune", "aria-expanded": String(tunerOpen), onclick: toggleTuner }, "Tune"),
      themeButton(),
    );
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=range]), select")) return;
    const { scene, index, link } = session;
    const turn = { "[": -1, "]": 1 }[event.key];
    if (scene.views[event.key - 1]) location.hash = link(scene.views[event.key - 1]);
    else if (turn && scenes[index + turn]) location.hash = `scene=${index + turn}`;
    else if (event.key === "t") toggleTuner();
    else if (event.key === "/") main.querySelector("input[type=search]")?.focus();
    else if (!views.get(viewName).onKey?.(event.key)) return;
    event.preventDefault();
  }

  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  route();
}
