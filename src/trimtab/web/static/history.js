// Beside the map: the steps of a cycle that was played, each with the Ready pods that its app had then.

import { h } from "./dom.js";

export function historyList(history) {
  const row = ({ clock, app, text, ready, tone }) =>
    h("li.bar", h("span.quiet.small", clock), h(`p.grows.${tone}`, app && h("b.name", `${app} `), text), ready != null && h(`span.tag.${ready ? "" : "bad"}`, `${ready} Ready`));
  return h("div.lists", h("div.heading", h("h2", "What happened")), h("div.rows.history", h("ul", history.map(row))));
}
