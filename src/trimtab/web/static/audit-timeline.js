// A cluster's audits as columns. A time with no audit is drawn too, or silence would pass for calm.

import { columnChart } from "./chart.js";
import { h } from "./dom.js";
import { highest, lasting, moment, number } from "./format.js";

export const TONES = { NOMINAL: "good", ALERT: "bad", UNKNOWN: "warn" };
const MOST_CAPTIONED = 9;
const TICKS = 4;

export function timeline({ audits, silentAfter }, shown, cluster, now, pick) {
  const captioned = audits.length <= MOST_CAPTIONED;
  const ticks = new Set(Array.from({ length: TICKS }, (_, tick) => Math.round((tick * (audits.length - 1)) / (TICKS - 1))));
  const chosen = audits.find((audit) => audit.audit_timestamp === shown?.audit_timestamp);

  function column(audit, index, bar) {
    const { audit_timestamp: time, pods_evicted: evicted, status } = audit;
    const label = `${moment(time)}: ${status}, ${evicted == null ? "evictions not counted" : `${number(evicted)} evicted`}`;
    const attributes = { title: label, "aria-label": label, "aria-pressed": String(audit === chosen), "data-key": `audit/${time}` };
    return h(
      `button.column.${TONES[status]}.${evicted == null ? "blind" : ""}`,
      { ...attributes, tabindex: audit === (chosen ?? audits.at(-1)) ? 0 : -1, onclick: () => pick(audit), onkeydown: (event) => step(event, index) },
      bar("audit", evicted ?? 0, captioned && (evicted == null ? "?" : number(evicted))),
      (captioned || ticks.has(index)) && tick(time, index),
    );
  }

  /** Columns are evenly wide whatever the time between them, so each label is its own audit's time. */
  function tick(time, index) {
    const [day, hour] = moment(time).split(" ");
    const edge = captioned ? "" : ({ 0: "first", [audits.length - 1]: "last" }[index] ?? "");
    return h(`span.tick.${edge}`, hour, h("br"), day.slice(5));
  }

  function step(event, index) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = by && event.target.parentNode.querySelectorAll("button")[index + by];
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.click();
  }

  function gapAfter({ audit_timestamp: time }, index) {
    const until = audits[index + 1]?.audit_timestamp ?? now;
    const label = `No audit for ${lasting(time, until)}`;
    const isGap = index + 1 < audits.length ? silentAfter.includes(time) : cluster.silent;
    return isGap && h("div.column.gap", { vars: { width: gapWidth }, role: "img", title: label, "aria-label": label }, h("em", lasting(time, until)));
  }

  // All gaps together take no more than a third of the width.
  const gapWidth = Math.min(Math.max(1, audits.length / 16), audits.length / 2 / (silentAfter.length + 1));
  const most = highest(audits.map((audit) => audit.pods_evicted ?? 0));
  const key = (mark, text) => h("span", h(`i.swatch.${mark}`), text);
  const period = `${moment(audits[0].audit_timestamp)} to ${moment(audits.at(-1).audit_timestamp)}`;
  return [
    columnChart("Audits", most, (bar) => audits.map((audit, index) => [column(audit, index, bar), gapAfter(audit, index)])),
    h("div.legend", Object.entries(TONES).map(([name, tone]) => key(`audit.${tone}`, name.toLowerCase())), key("blind", "not counted"), key("gap", "no audit"), h("span", period)),
  ];
}
