// The sentinel's audits over time, and the checks of one of them.

import { columnChart } from "./chart.js";
import { card, fill, h, segmented, stat, table, whenChanged } from "./dom.js";
import { count, groupBy, highest, moment, number, sum } from "./format.js";
import { repeat } from "./http.js";

const TONES = { NOMINAL: "good", ALERT: "bad", UNKNOWN: "warn" };
const MOST_SHOWN = 144; // two days, at the default schedule
const MOST_CAPTIONED = 9;
const status = (name) => h(`span.tag.${TONES[name]}`, name);

export function sentinelView({ source, attempt }) {
  const element = h("div.stack");
  let clusters = new Map();
  let cluster, picked, stop;

  const load = whenChanged((audits) => {
    clusters = groupBy(audits, (audit) => audit.cluster_name);
    if (!clusters.has(cluster)) cluster = audits.at(-1)?.cluster_name;
    draw();
  });

  function draw() {
    if (!clusters.size) return fill(element, h("p.card.empty", "The archive holds no audits yet."));
    const audits = clusters.get(cluster).slice(-MOST_SHOWN);
    const shown = audits[picked] ?? audits.at(-1);
    const pick = (index) => ((picked = index), draw());
    const choose = (name) => (([cluster, picked] = [name, null]), draw());
    fill(
      element,
      clusters.size > 1 && segmented("Cluster", [...clusters.keys()].map((name) => [name, name]), cluster, choose),
      summary(audits),
      card(["Evictions", h("span.quiet", "in each audit; choose one to see its checks")], timeline(audits, shown, pick)),
      details(shown),
    );
  }

  function refresh() {
    stop = repeat(() => attempt("audits", async () => load(await source.audits())), 10_000);
  }

  return { element, refresh, leave: () => stop() };
}

function summary(audits) {
  const last = audits.at(-1);
  const total = (field) => number(sum(audits.map((audit) => audit[field] ?? 0)));
  const having = (name) => audits.filter((audit) => audit.status === name).length;
  return h(
    "div.stats",
    stat(last.cluster_name, h(`span.${TONES[last.status]}`, last.status), moment(last.audit_timestamp)),
    stat("Audits", number(audits.length), `since ${moment(audits[0].audit_timestamp)}`),
    stat("Alerts", number(having("ALERT")), `${count(having("UNKNOWN"), "audit")} could not see`),
    stat("Evictions", total("pods_evicted"), `${total("eviction_errors")} failed`),
  );
}

function timeline(audits, shown, pick) {
  const column = (bar) => (audit, index) => {
    const label = `${moment(audit.audit_timestamp)}: ${audit.status}, ${number(audit.pods_evicted)} evicted`;
    const attributes = { title: label, "aria-label": label, "aria-pressed": String(audit === shown), "data-key": `audit/${index}` };
    const tabindex = audit === shown ? 0 : -1;
    const captioned = audits.length <= MOST_CAPTIONED;
    return h(
      `button.column.${TONES[audit.status]}`,
      { ...attributes, tabindex, onclick: () => pick(index), onkeydown },
      bar("audit", audit.pods_evicted ?? 0, captioned && number(audit.pods_evicted)),
      captioned && h("span", moment(audit.audit_timestamp).split(" ")[1]),
    );
  };
  function onkeydown({ key, target }) {
    const next = { ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling }[key];
    next?.focus();
    next?.click();
  }
  const most = highest(audits.map((audit) => audit.pods_evicted ?? 0));
  const keys = Object.entries(TONES).map(([name, tone]) => h("span", h(`i.swatch.audit.${tone}`), name.toLowerCase()));
  const period = `${moment(audits[0].audit_timestamp)} to ${moment(audits.at(-1).audit_timestamp)}`;
  return [columnChart("Audits", most, (bar) => audits.map(column(bar))), h("div.legend", keys, h("span", period))];
}

function details(audit) {
  const firingFirst = audit.checks.toSorted((a, b) => (a.status === "NOMINAL") - (b.status === "NOMINAL"));
  const strategies = Object.entries(audit.evictions_by_strategy);
  return card(
    [`Audit at ${moment(audit.audit_timestamp)}`, status(audit.status)],
    table(["Check", "Status", "Finding"], firingFirst.map((check) => [h("b", check.name), status(check.status), check.detail])),
    strategies.length > 0 && h("div.chips", strategies.map(([name, evicted]) => h("span.chip", h("span.quiet", `${name} `), number(evicted)))),
    audit.notes.map((note) => h("p.quiet", note)),
  );
}
