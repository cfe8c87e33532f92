// A column chart. Each column is a slot that the caller fills with bars.

import { h } from "./dom.js";
import { number } from "./format.js";

/** The next round number, so that the scale's middle line is a whole one. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8, 10].map((each) => each * unit).find((each) => each >= value);
}

/** `draw` is given `bar(kind, value, caption, part)`, and gives the columns. */
export function columnChart(label, most, draw) {
  const top = ceiling(most);
  const bar = (kind, value, caption, part) => h(`i.${kind}`, { vars: { value: `${(value / top) * 100}%` } }, caption && h("b", caption), part);
  const scale = h("div.scale", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", number(value))));
  return h("div.chart", scale, h("div.columns", { role: "group", "aria-label": label }, draw(bar)));
}
