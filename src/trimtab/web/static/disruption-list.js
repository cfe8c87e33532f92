// Who took which pod. It says when nobody was looking, or an empty list would pass for a quiet night.

import { card, h, table } from "./dom.js";
import { count, groupBy, lasting, moment, number, seconds } from "./format.js";

const FIRST = 8;
const MOST_GAPS = 3;

function down({ down_seconds: length, still_down: lasts }) {
  if (length == null) return h("span.quiet", "not known");
  if (lasts) return h("span.tag.bad", `${seconds(length)} and still down`);
  return length ? h("b.bad", seconds(length)) : h("span.quiet", "no");
}

function row(each) {
  const services = each.outages.filter(({ subject }) => subject !== each.workload).map(({ subject }) => subject.replace(/^[^/]*\//, ""));
  return [
    moment(each.time),
    [h("b", each.pod), h("div.quiet", [each.workload.replace(/^[^/]*\//, ""), each.node && `on ${each.node}`].filter(Boolean).join(" "))],
    [h("b", each.actor), h("div.quiet", each.reason ? `${each.kind}: ${each.reason}` : each.kind)],
    [down(each), services.length > 0 && h("div.quiet", services.join(", "))],
  ];
}

function blindSpots({ followed, gaps, stopped }) {
  if (!followed) return ["Only sentinel watch follows the pods. These are what single audits could still see, which leaves out most of kubectl drain's."];
  const missed = gaps.slice(0, MOST_GAPS).map(([from, to]) => `for ${lasting(from, to)} from ${moment(from)}`);
  if (gaps.length > MOST_GAPS) missed.push(count(gaps.length - MOST_GAPS, "earlier time"));
  if (stopped) missed.unshift(`since ${moment(followed)}`);
  return missed.length ? [`The pods were not followed ${missed.join("; ")}. Some disruptions may be missing.`] : [];
}

export function disruptionList(found) {
  const { disruptions, more } = found;
  const ordered = disruptions.toSorted((a, b) => b.still_down - a.still_down);
  const rows = (some) => table(["When", "Pod", "Who and why", "Down"], some.map(row));
  const actors = [...groupBy(disruptions, (each) => each.actor)].sort((a, b) => b[1].length - a[1].length);
  const made = card(
    ["Disruptions", more && h("span.quiet", `the latest ${number(disruptions.length)}; trimtab sentinel disruptions lists all`)],
    actors.length > 0 && h("div.chips", actors.map(([actor, own]) => h("span.chip", h("span.quiet", `${actor} `), number(own.length)))),
    disruptions.length ? rows(ordered.slice(0, FIRST)) : h("p.quiet", "None in the archive."),
    ordered.length > FIRST && h("details", { "data-part": "disruptions" }, h("summary", `${number(ordered.length - FIRST)} earlier`), rows(ordered.slice(FIRST))),
    blindSpots(found).map((text) => h("p.quiet", text)),
  );
  made.classList.add("disruptions");
  return made;
}
