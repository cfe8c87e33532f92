// One node: how full it is, its pods, and what the plan does to them.

import { h } from "./dom.js";
import { amount, number, percent, requests } from "./format.js";
import { meter } from "./map-nodes.js";
import { moveLines, skipLines } from "./plan-lists.js";

export function labelChips(labels) {
  return h("div.chips", Object.entries(labels).map(([key, value]) => h("span.chip", h("span.quiet", `${key}=`), value)));
}

export const heading = (name, close) => h("div.bar", h("h2.name", name), h("a.button", { href: close, "data-key": "close" }, "Close"));

export function noSuchNode(name, close) {
  return h("div.lists", h("div.heading", heading(name, close)), h("p.empty", "There is no such node. It may have been deleted."));
}

/** A large cluster's report holds only the map's summary of a node: no pods, labels or amounts. */
export function nodePanel(node, plan, session, close, loss) {
  const section = (title, rows) => rows.length > 0 && [h("h3", title, h("span.count", number(rows.length))), h("ul", rows)];
  const moves = (list) => list.map((move) => h("li", moveLines(move, session)));
  const podRow = (pod) => h("li", h("div.bar", session.podLink(pod.pod), h("span.quiet.small", pod.phase === "Running" ? requests(pod.requests) : pod.phase)));
  const skipped = plan.staying.filter(([skip]) => skip.node === node.name);
  const others = (node.pods ?? []).filter(({ pod }) => !plan.moveOf(pod) && !plan.skipsOf(pod).length);
  const tags = [node.state, plan.classOf(node.name), plan.outcomeOf(node.name), ...node.taints].filter(Boolean);
  return h(
    "div.lists",
    h(
      "div.heading",
      heading(node.name, close),
      tags.length > 0 && h("div.chips", tags.map((tag) => h("span.tag.warn", tag))),
      gauges(node, plan.after(node)),
    ),
    h(
      "div.rows",
      loss,
      section("Leaving", moves(plan.leaving(node.name))),
      section("Arriving", moves(plan.arriving(node.name))),
      section("Skipped", skipped.map((skips) => h("li", skipLines(skips, session)))),
      section(plan.known ? "Other pods" : "Pods", others.map(podRow)),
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
