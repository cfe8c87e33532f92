// Sliders for thresholds and weights. An edit takes effect only once the server has accepted it.

import { fill, h, segmented } from "./dom.js";
import { groupBy } from "./format.js";
import { latest } from "./http.js";

const SETTLE_MS = 80;

export function tuner(session, onAccepted) {
  const { sliders, plans } = session.scene;
  const [problem, rows, output] = [h("p.problem", { role: "alert" }), h("div.sliders"), h("div.yaml")];
  const signal = latest();
  let edits = {};
  let shown = plans ? "policy" : "scheduler";
  let yaml, timer;

  async function submit(quietly) {
    const sent = { ...edits };
    try {
      yaml = await session.source.tuning(sent, signal());
    } catch (error) {
      if (error.name !== "AbortError") problem.textContent = `Not applied: ${error.message}`;
      return;
    }
    problem.textContent = "";
    drawYaml();
    if (quietly) return;
    session.edits = sent;
    onAccepted();
  }

  function row({ id, label, value, most, unit }) {
    const reading = h("b", `${value}${unit}`);
    const step = Number.isInteger(value) ? 1 : "any";
    const element = h("label.slider", h("span", label), reading, h("input", { type: "range", "aria-label": label, min: 0, max: most, step, value, oninput }));
    function oninput({ target }) {
      const now = Math.round(target.valueAsNumber * 10) / 10;
      if (now === value) delete edits[id];
      else edits[id] = now;
      shown = id.startsWith("weight/") ? "scheduler" : "policy";
      reading.textContent = !now && shown === "scheduler" ? "off" : `${now}${unit}`;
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

  function drawYaml() {
    const text = h("pre", { tabindex: 0, "aria-label": "YAML" }, yaml[shown]);
    const files = [["policy", "Policy"], ["scheduler", "Scheduler"]].filter(([name]) => yaml[name]);
    const choice = segmented("File", files, shown, (name) => ((shown = name), drawYaml()));
    fill(output, h("div.bar", choice, h("button", { "data-key": "copy", onclick: ({ target }) => copy(text, target) }, "Copy")), text);
  }

  reset(true);
  return [h("div.bar", h("h2", "What if"), h("button", { onclick: () => reset(false) }, "Reset")), problem, rows, output];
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
