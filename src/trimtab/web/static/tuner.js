// Sliders for thresholds and weights. An edit takes effect only once the server has accepted it, and outlives a reload.

import { fill, h, segmented } from "./dom.js";
import { groupBy } from "./format.js";
import { latest } from "./http.js";
import { stored } from "./storage.js";

const SETTLE_MS = 80;
const RETRY_MS = 1500;
const FILES = { policy: "Policy", scheduler: "Scheduler" };

const fileOf = (id) => (id.startsWith("weight/") ? "scheduler" : "policy");
const reading = ({ id, unit }, value) => (!value && fileOf(id) === "scheduler" ? "off" : `${value}${unit}`);

export function tuner(session, onAccepted) {
  const { sliders, plans } = session.scene;
  const [problem, rows, output] = [h("p.problem", { role: "alert" }), h("div.sliders"), h("div.yaml")];
  const signal = latest();
  const kept = stored("sessionStorage", `trimtab-edits/${session.index}`);
  let edits, yaml, timer;

  async function submit(quietly) {
    const sent = { ...edits };
    clearTimeout(timer);
    kept.write(JSON.stringify(sliders.filter(({ id }) => Object.hasOwn(sent, id)).map((slider) => [slider, sent[slider.id]])));
    try {
      yaml = await session.source.tuning(sent, signal());
    } catch (error) {
      if (error.name === "AbortError") return;
      // While the page is open on this scene, an edit that never arrived is sent again.
      if (error.offline) timer = setTimeout(() => rows.isConnected && submit(quietly), RETRY_MS);
      return tell(error.offline ? `Not applied yet: ${error.message}. Trying again.` : `Not applied. ${error.message}`);
    }
    tell("");
    const edited = [...new Set(Object.keys(sent).map(fileOf))];
    drawYaml(edited.length > 1 ? "both" : (edited[0] ?? (plans ? "policy" : "scheduler")));
    if (quietly) return;
    session.edits = sent;
    announce(sliders.filter(({ id }) => Object.hasOwn(sent, id)));
    onAccepted();
  }

  /** Above the view too if the sliders are closed, as they are after a reload. */
  function tell(text) {
    problem.textContent = text;
    session.notices.post("unapplied", text && !rows.checkVisibility() ? [`Your edits: ${text}`] : [], session.tunable);
  }

  /** Only onto the same sliders, since a restarted server may have another configuration. */
  function restore() {
    const before = JSON.parse(kept.read()) ?? [];
    const known = new Set(sliders.map((slider) => JSON.stringify(slider)));
    const lost = before.filter(([slider]) => !known.has(JSON.stringify(slider)));
    const dropped = `The configuration has changed, so these edits were dropped: ${lost.map(([slider, value]) => `${slider.label} ${reading(slider, value)}`).join("; ")}`;
    session.notices.post("dropped", lost.length > 0 ? [{ tone: "accent", text: dropped }] : [], session.tunable);
    return Object.fromEntries(before.filter((each) => !lost.includes(each)).map(([{ id }, value]) => [id, value]));
  }

  function announce(edited) {
    const changes = edited.map((each) => `${each.label} ${reading(each, each.value)} → ${reading(each, session.edits[each.id])}`);
    const notice = { tone: "accent", text: `Not your configuration, but a what-if: ${changes.join("; ")}`, button: h("button", { onclick: () => start({}) }, "Undo") };
    session.notices.post("edits", changes.length > 0 ? [notice] : [], session.tunable);
  }

  function row(slider) {
    const { id, label, value, most } = slider;
    const shown = h("b", reading(slider, edits[id] ?? value));
    const step = Number.isInteger(value) ? 1 : "any";
    const input = h("input", { type: "range", "aria-label": label, min: 0, max: most, step, value: edits[id] ?? value, oninput });
    const element = h(`label.slider.${id in edits ? "edited" : ""}`, h("span", label), shown, input);
    function oninput({ target }) {
      const now = Math.round(target.valueAsNumber * 10) / 10;
      if (now === value) delete edits[id];
      else edits[id] = now;
      shown.textContent = reading(slider, now);
      element.classList.toggle("edited", now !== value);
      clearTimeout(timer);
      timer = setTimeout(submit, SETTLE_MS);
    }
    return element;
  }

  function start(given, quietly) {
    edits = given;
    const groups = [...groupBy(sliders, (slider) => slider.group)];
    fill(rows, groups.map(([group, members]) => h("fieldset", h("legend.label", group), members.map(row))));
    submit(quietly);
  }

  /** Both make one file of two documents, from which each flag picks its own. */
  function drawYaml(shown) {
    const files = Object.entries(FILES).filter(([name]) => yaml[name]);
    const text = h("pre", { tabindex: 0, "aria-label": "YAML" }, yaml[shown] ?? files.map(([name]) => yaml[name]).join("---\n"));
    const choice = segmented("File", files.length > 1 ? [...files, ["both", "Both"]] : files, shown, drawYaml);
    fill(output, h("div.bar", choice, h("button", { "data-key": "copy", onclick: ({ target }) => copy(text, target) }, "Copy")), text);
  }

  const restored = restore();
  start(restored, Object.keys(restored).length === 0);
  return [h("div.bar", h("h2", "What if"), h("button", { onclick: () => start({}) }, "Reset")), rows, h("div.outcome", output, problem)];
}

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(text); // there is no clipboard over plain HTTP
    button.textContent = "Selected";
  }
}
