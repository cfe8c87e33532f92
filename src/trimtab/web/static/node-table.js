// The nodes as a table that sorts by any column. The address holds the order, so that a figure can link to it.

import { fill, h } from "./dom.js";
import { byName, number, percent } from "./format.js";
import { meter } from "./map-nodes.js";
import { level } from "./plan-index.js";

const PAGE = 100;

export function nodeTable({ link, nodeLink }, state) {
  const element = h("div.node-table");
  let limit = PAGE;

  function columns() {
    const { plan, after } = state;
    const use = (node) => (after ? plan.after(node) : node.use);
    const share = (resource) => ({ value: (node) => level(use(node), resource), draw: (value) => [percent(value), meter(value)] });
    const counted = (value) => ({ value, draw: (each) => (each ? number(each) : h("span.quiet", "0")) });
    const worded = (value) => ({ value, draw: (text) => text });
    const drift = (name) => counted((node) => plan.driftOf(node.name, after)[name] ?? 0);
    return [
      { key: "name", label: "Node", value: (node) => node.name, draw: (node) => nodeLink(node, state.sort) },
      { key: "fullest", label: "Fullest", ...share("fullest") },
      { key: "cpu", label: "CPU", ...share("cpu") },
      { key: "memory", label: "Memory", ...share("memory") },
      { key: "pods", label: "Pod slots", ...share("pods") },
      plan.known && [
        { key: "violations", label: "Violations", ...drift("violations") },
        { key: "duplicates", label: "Duplicates", ...drift("duplicates") },
        { key: "leaving", label: "Leaving", ...counted((node) => plan.leaving(node.name).length) },
        { key: "arriving", label: "Arriving", ...counted((node) => plan.arriving(node.name).length) },
      ],
      { key: "zone", label: "Zone", ...worded((node) => node.zone) },
      { key: "pool", label: "Pool", ...worded((node) => node.pool) },
      { key: "state", label: "State", ...worded((node) => plan.outcomeOf(node.name) ?? node.state) },
    ]
      .flat()
      .filter(Boolean);
  }

  /** Figures start with the highest, and names with A. A `-` before the column's key turns that round. */
  function draw() {
    const [all, nodes, reversed] = [columns(), state.overview.nodes, state.sort.startsWith("-")];
    const by = all.find(({ key }) => key === state.sort.replace(/^-/, "")) ?? all[0];
    const ascending = nodes.some((node) => typeof by.value(node) === "string") !== reversed;
    const compare = (a, b) => (typeof a === "string" ? byName(a, b) : a - b) * (ascending ? 1 : -1);
    const sorted = nodes.toSorted((a, b) => compare(by.value(a), by.value(b)) || byName(a.name, b.name));
    const heading = (column) =>
      h(
        "th",
        { scope: "col", "aria-sort": column === by && (ascending ? "ascending" : "descending") },
        h("a", { href: link("plan", { sort: (column === by && !reversed ? "-" : "") + column.key, node: state.selected }), "data-key": `sort/${column.key}` }, column.label),
      );
    const row = (node) => h("tr", { "aria-current": node.name === state.selected && "true" }, all.map((column) => h("td", column.draw(column.value(node)))));
    const more = () => ((limit += PAGE), draw());
    const { scrollLeft } = element.firstChild ?? {};
    fill(
      element,
      h("div.scrolls", h("table", h("thead", h("tr", all.map(heading))), h("tbody", sorted.slice(0, limit).map(row)))),
      nodes.length > limit && h("button", { "data-key": "more", onclick: more }, `${number(nodes.length - limit)} more`),
    );
    element.firstChild.scrollLeft = scrollLeft;
  }

  return { element, draw };
}
