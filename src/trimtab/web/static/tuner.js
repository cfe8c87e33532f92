// Sliders for thresholds and weights. An edit takes effect only once the server has accepted it.

import { fill, h, segmented } from "./dom.js";
import { groupBy } from "./format.js";
import { latest } from "./http.js";

const SETTLE_MS = 80;
const FILES = { policy: "Policy", scheduler: "Scheduler" };

const fileOf = (id) => (id.startsWith("weight/") ? "scheduler" : "policy");
const reading = ({ id, unit }, value) => (!value && fileOf(id) === "scheduler" ? "off" : `${value}${unit}`);

export function tuner(session, onAccepted) {
  const { sliders, plans } = session.scene;
  const [problem, rows, output] = [h("p.problem", { role: "alert" }), h("div.sliders"), h("div.yaml")];
  const signal = latest();
  let edits = {};
  let yaml, timer;

  async function submit(quietly) {
    const sent = { ...edits };
    try {
      yaml = await session.source.tuning(sent, signal());
    } catch (error) {
      if (error.name !== "AbortError") problem.textContent = `Not applied. ${error.message}`;
      return;
    }
    problem.textContent = "";
    const edited = [...new Set(Object.keys(sent).map(fileOf))];
    drawYaml(edited.length > 1 ? "both" : (edited[0] ?? (plans ? "policy" : "scheduler")));
    if (quietly) return;
    session.edits = sent;
    announce(sliders.filter(({ id }) => Object.hasOwn(sent, id)));
    onAccepted();
  }

  function announce(edited) {
    const changes = edited.map((each) => `${each.label} ${reading(each, each.value)} → ${reading(each, session.edits[each.id])}`);
    const notice = { tone: "accent", text: `Not your configuration, but a what-if: ${changes.join("; ")}`, button: h("button", { onclick: () => reset(false) }, "Undo") };
    session.notices.post("edits", changes.length > 0 ? [notice] : [], session.tunable);
  }

  function row(slider) {
    const { id, label, value, most } = slider;
    const shown = h("b", reading(slider, value));
    const step = Number.isInteger(value) ? 1 : "any";
    const element = h("label.slider", h("span", label), shown, h("input", { type: "range", "aria-label": label, min: 0, max: most, step, value, oninput }));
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

  function reset(quietly) {
    edits = {};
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

  reset(true);
  return [h("div.bar", h("h2", "What if"), h("button", { onclick: () => reset(false) }, "Reset")), rows, h("div.outcome", output, problem)];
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
