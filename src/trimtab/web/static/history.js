// Beside the map: the steps of something that was played, each with the Ready pods that its app had then.

import { fill, h, segmented } from "./dom.js";

const row = ({ clock, app, text, ready, tone }) =>
  h("li.bar", h("span.quiet.small", clock), h(`p.grows.${tone}`, app && h("b.name", `${app} `), text), ready != null && h(`span.tag.${ready ? "" : "bad"}`, `${ready} Ready`));

/** `histories` are pairs of a title and its steps. The map shows the end of the last. */
export function historyList(histories) {
  const [element, steps] = [h("div.lists"), new Map(histories)];
  function show(shown) {
    const choice = steps.size > 1 ? segmented("History", histories.map(([title]) => [title, title]), shown, show) : h("h2", shown);
    return fill(element, h("div.heading", choice), h("div.rows.history", h("ul", steps.get(shown)?.map(row))));
  }
  return show(histories.at(-1)?.[0]);
}
