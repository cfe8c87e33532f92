// What the loss of one node or zone takes down, beside the map.

import { fill, h } from "./dom.js";
import { count, number } from "./format.js";
import { latest } from "./http.js";

export const zoneLink = (zone, session) =>
  h("a.zone-link", { href: session.link("plan", { zone }), title: "What its loss takes down", "data-key": `zone/${zone}` }, zone);

export function lossRows({ dark = [], majority = [], services = [], pending }) {
  const group = (title, tone, rows) => rows.length > 0 && h("div", h(`p.label.${tone}`, title), rows);
  const names = (title, list) => group(`${title} (${number(list.length)})`, "bad", list.map((name) => h("p.name", name)));
  const waiting = (each) => [h("p", h("span.name", each.workload), ` · ${count(each.count, "pod")}`), h("p.quiet.small", each.message)];
  const groups = [names("Goes dark", dark), names("Loses its majority", majority), names("Left with no endpoint", services), group("Finds no node", "warn", pending.map(waiting))];
  return groups.some(Boolean) ? groups : h("p.good", "Nothing goes down, and every pod finds another node.");
}

/** Gives a function that makes the list for a node or a zone. It is filled once the report is there. */
export function lossLists(session) {
  const nextSignal = latest();
  let asked;

  /** A cluster that is not live stays as it is, so it is asked about once. */
  function report() {
    if (session.scene.live) return session.source.report(nextSignal());
    asked ??= session.source.report();
    asked.catch(() => (asked = null));
    return asked;
  }

  return (scope, name) => {
    if (!session.scene.views.includes("report")) return null;
    const body = h("div.loss", h("span.working", "Working it out"));
    session.attempt("loss", async () => {
      const loss = (await report()).losses.find((each) => each.scope === scope && each.name === name);
      fill(body, loss ? lossRows(loss) : h("p.quiet", `There is no such ${scope}.`));
    });
    return [h("h3", `If this ${scope} is lost`), body];
  };
}
