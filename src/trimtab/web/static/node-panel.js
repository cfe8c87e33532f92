// One node: how full it is, its pods, and what the plan does to them.

import { h } from "./dom.js";
import { amount, groupBy, number, percent, requests } from "./format.js";
import { meter } from "./map-nodes.js";
import { moveLines } from "./plan-lists.js";

export function labelChips(labels) {
  return h("div.chips", Object.entries(labels).map(([key, value]) => h("span.chip", h("span.quiet", `${key}=`), value)));
}

/** A large cluster's report holds only the map's summary of a node: no pods, labels or amounts. */
export function nodePanel(node, plan, session) {
  if (!node) throw new Error("there is no such node");
  const section = (title, rows) => rows.length > 0 && [h("h3", title, h("span.count", number(rows.length))), h("ul", rows)];
  const moves = (list) => list.map((move) => h("li", moveLines(move, session)));
  const podRow = (pod) =>
    h(
      "li",
      h("div.bar", session.podLink(pod.pod), h("span.quiet.small", pod.phase === "Running" ? requests(pod.requests) : pod.phase)),
      [...groupBy(plan.skipsOf(pod.pod), (skip) => skip.code).values()].map(([skip]) => h("p.quiet", h("span.tag.warn", skip.code), " ", skip.detail)),
    );
  const staying = (node.pods ?? []).filter((pod) => !plan.moveOf(pod.pod));
  const tags = [node.state, plan.classOf(node.name), ...node.taints].filter(Boolean);
  return h(
    "div.lists",
    h(
      "div.heading",
      h("div.bar", h("h2.name", node.name), h("a.button", { href: session.link("plan"), "data-key": "close" }, "Close")),
      tags.length > 0 && h("div.chips", tags.map((tag) => h("span.tag.warn", tag))),
      gauges(node, plan.after(node)),
    ),
    h(
      "div.rows",
      section("Leaving", moves(plan.leaving(node.name))),
      section("Arriving", moves(plan.arriving(node.name))),
      section(plan.known ? "Staying" : "Pods", staying.map(podRow)),
      node.labels && [h("h3", "Labels"), labelChips(node.labels)],
    ),
  );
}

function gauges(node, after) {
  const row = ({ name, requested, of }) => {
    const before = node.use[name] ?? (requested / of) * 100;
    const then = after[name] ?? before;
    const reading = [percent(before), percent(then) !== percent(before) && ` → ${percent(then)}`];
    return [h("span", name), meter(before, then), h("b", reading), h("span.quiet", of && `${amount(name, requested)} of ${amount(name, of)}`)];
  };
  return h("div.gauges", (node.resources ?? Object.keys(node.use).map((name) => ({ name }))).map(row));
}
