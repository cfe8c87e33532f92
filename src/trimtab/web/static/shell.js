// The frame round the views: tabs, scenes, the sliders' panel, and the address, which holds where you are.

import { fill, h } from "./dom.js";
import { follow } from "./following.js";
import { moment } from "./format.js";
import { windowPlaces } from "./places.js";
import { sceneBar, sceneTurn } from "./scene-bar.js";
import { openSession } from "./session.js";
import { themeButton } from "./theme.js";
import { tuner } from "./tuner.js";

const LABELS = { plan: "Plan", explain: "Explain", simulation: "Simulation", report: "Report", sentinel: "Sentinel", vote: "Vote" };

export function startShell(scenes, sourceOf, viewMakers) {
  const [header, story, alerts, main] = [h("header.top"), h("div"), h("div.alerts"), h("main")];
  const tuning = h("aside.tuner", { "aria-label": "Weights and thresholds", hidden: true });
  // Beside the sliders and not above them, or a warning would move one while it is dragged.
  document.body.append(header, story, h("div.workspace", tuning, h("div.page", alerts, main)));
  const placeOfEntry = windowPlaces();
  let session, views, viewName, refreshing, stopFollowing, health;
  let tunerOpen = false;

  const refresh = () => (refreshing = views.get(viewName).refresh());

  async function route() {
    const [params, place] = [new URLSearchParams(location.hash.slice(1)), placeOfEntry()];
    const index = Object.hasOwn(scenes, Number(params.get("scene"))) ? Number(params.get("scene")) : 0;
    if (index !== session?.index) enterScene(index);
    const asked = session.scene.views.includes(params.get("view")) ? params.get("view") : session.scene.view;
    if (asked !== viewName) enterView(asked);
    drawHeader();
    await views.get(asked).select?.(params, place !== undefined);
    if (place !== undefined) scrollTo(0, place);
  }

  function enterView(name) {
    views.get(viewName)?.leave?.();
    viewName = name;
    if (!views.has(name)) views.set(name, viewMakers[name](session));
    session.forgetProblems();
    session.notices.showFor(name);
    fill(main, views.get(name).element);
    scrollTo(0, 0);
    refresh();
  }

  function enterScene(index) {
    views?.get(viewName)?.leave?.();
    stopFollowing?.();
    session = openSession(index, scenes[index], sourceOf(index));
    [views, viewName] = [new Map(), null];
    document.title = `${session.scene.title} · trimtab`;
    fill(alerts, session.banner, session.notices.element);
    fill(story, scenes.length > 1 && sceneBar(scenes, index));
    fill(tuning, session.scene.sliders.length > 0 && tuner(session, refresh));
    stopFollowing = session.source.status && follow(session, catchUp, showHealth);
  }

  /** It lets the work in hand end, or on a busy cluster no plan would ever be finished. */
  async function catchUp() {
    await refreshing;
    if (views.get(viewName).follows) await refresh();
  }

  function showHealth(now) {
    if (now === health) return;
    health = now;
    drawHeader();
  }

  function toggleTuner() {
    tunerOpen = !tunerOpen;
    drawHeader();
  }

  function drawHeader() {
    const { scene, link } = session;
    const tunable = scene.sliders.length > 0 && session.tunable.includes(viewName);
    const tab = (name) =>
      h("a", { href: link(name), "data-key": name, "aria-current": name === viewName && "page" }, name === "plan" && !scene.plans ? "Map" : LABELS[name]);
    tuning.hidden = !(tunable && tunerOpen);
    fill(
      header,
      h("span.brand", h("span.mark", h("i"), h("i"), h("i"), h("i")), "trimtab"),
      scenes.length === 1 && h("h1", scene.title),
      scene.live && h(`span.tag.${health ? "bad" : "good"}`, health ?? "live"),
      h("nav", { "aria-label": "Views" }, scene.views.map(tab)),
      scene.views.includes("plan") && h("span.about.quiet", `Kubernetes ${scene.kubernetes}`, scene.made && ` · ${moment(scene.made)}`),
      tunable && h("button", { "data-key": "tune", "aria-expanded": String(tunerOpen), onclick: toggleTuner }, "Tune"),
      themeButton(),
    );
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const { scene, index, link } = session;
    const turn = sceneTurn(event);
    if (turn && scenes[index + turn]) location.hash = `scene=${index + turn}`;
    else if (event.target.matches("input:not([type=range]), select")) return;
    else if (scene.views[event.key - 1]) location.hash = link(scene.views[event.key - 1]);
    else if (event.key === "t") toggleTuner();
    else if (event.key === "/") main.querySelector("input[type=search]")?.focus();
    else if (!views.get(viewName).onKey?.(event.key)) return;
    event.preventDefault();
  }

  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  // A button that the pointer has pressed would keep the arrow keys, which must go on turning the tour.
  addEventListener("click", ({ detail }) => scenes.length > 1 && detail > 0 && document.activeElement.closest("button")?.blur());
  route();
}
