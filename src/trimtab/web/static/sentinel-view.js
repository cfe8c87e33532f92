// The sentinel's audits over time, the disruptions, its alerts, and the checks of one audit. The address names the cluster and the audit.

import { timeline, TONES } from "./audit-timeline.js";
import { disruptionList } from "./disruption-list.js";
import { card, fill, h, segmented, stat, table, whenChanged } from "./dom.js";
import { count, lasting, moment, number, sum } from "./format.js";
import { latest, repeat } from "./http.js";

const FIRST_ALERTS = 8;
const FOLLOWED_WITHIN = 60_000; // a running watch notes its progress several times in that

const status = (name) => h(`span.tag.${TONES[name]}`, name);
const critical = (checks) => checks.some((check) => check.severity === "critical") && h("span.tag.bad", "critical");
/** As the archive writes it, or null. Date would take 30 February for a day in March. */
function auditTime(text) {
  const time = /^(19[7-9]|[2-8]\d\d)\d-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(text) && new Date(text).toJSON()?.replace(".000", "");
  return time === text ? time : null;
}

export function sentinelView({ source, attempt, link, notices }) {
  const [element, nextSignal] = [h("div.stack.sentinel"), latest()];
  let asked = new URLSearchParams();
  let history, stop;

  const draw = whenChanged(({ clusters, cluster, now, history, disruptions, shown }) => {
    const linkTo = (time) => link("sentinel", { cluster: cluster.name, audit: time });
    const opened = [...element.querySelectorAll("details[open]")].map((each) => each.dataset.part);
    const label = (each) => [each.name, " ", each.silent ? h("span.tag.warn", "SILENT") : status(each.status)];
    const choose = (name) => (location.hash = link("sentinel", { cluster: name }));
    fill(
      element,
      clusters.length > 1 && segmented("Cluster", clusters.map((each) => [each.name, label(each)]), cluster?.name, choose),
      cluster
        ? [
            summary(history.audits, cluster),
            card(["Evictions", h("span.quiet", "by a descheduler, in each audit; choose one to see its checks")], timeline(history, shown, cluster, now, (audit) => location.replace(linkTo(audit.audit_timestamp)))),
            h("div.pair", shown ? details(shown) : h("p.card.empty", "The archive holds no such audit."), alertList(history, linkTo)),
            disruptionList(disruptions),
          ]
        : h("p.card.empty", clusters.length ? "The archive holds no audit of this cluster." : "The archive holds no audits yet."),
    );
    for (const each of element.querySelectorAll("details")) each.open = opened.includes(each.dataset.part);
  });

  async function load(signal) {
    const { now, clusters } = await source.clusters(signal);
    for (const each of clusters) each.silent = each.silent && lasting(each.last, now);
    const silent = clusters.filter((each) => each.silent);
    notices.post("sentinel", silent.map((each) => `No audit of ${each.name} for ${each.silent}. Is its sentinel running?`), ["sentinel"]);
    // Unless the address names one, the cluster stays the one that was first shown.
    const name = asked.get("cluster") ?? history?.name ?? clusters[0]?.name;
    const cluster = clusters.find((each) => each.name === name);
    if (!cluster) return draw({ clusters });
    if (history?.name !== name || history.last !== cluster.last) history = { name, last: cluster.last, ...(await source.history(name, signal)) };
    const [{ audits }, at] = [history, asked.get("audit")];
    const shown = at ? auditTime(at) && (audits.findLast((audit) => audit.audit_timestamp === at) ?? (await source.audit(name, at, signal))) : audits.at(-1);
    const found = await source.disruptions(name, signal);
    const stopped = new Date(now) - new Date(found.followed) > FOLLOWED_WITHIN;
    const disruptions = { ...found, stopped, followed: found.followed && (stopped ? found.followed : cluster.last) };
    draw({ clusters, cluster, now: cluster.silent ? `${now.slice(0, 16)}Z` : cluster.last, history, disruptions, shown });
  }

  const reload = () => attempt("audits", () => load(nextSignal()));

  async function select(params) {
    asked = params;
    await reload();
    if (document.activeElement.matches(".sentinel td a")) element.querySelector(".pair")?.firstChild.scrollIntoView({ block: "nearest" });
  }

  return { element, select, refresh: () => void (stop = repeat(reload, 10_000)), leave: () => stop() };
}

function summary(audits, cluster) {
  const counted = audits.filter((audit) => audit.pods_evicted != null);
  const total = (field) => number(sum(counted.map((audit) => audit[field] ?? 0)));
  const blind = audits.filter((audit) => audit.status === "UNKNOWN" || audit.checks.some((check) => check.status === "UNKNOWN"));
  const uncounted = counted.length < audits.length && `; ${count(audits.length - counted.length, "audit")} did not count`;
  return h(
    "div.stats",
    cluster.silent
      ? stat(cluster.name, h("span.warn", "SILENT"), `for ${cluster.silent}; last ${cluster.status}`)
      : stat(cluster.name, h(`span.${TONES[cluster.status]}`, cluster.status), moment(cluster.last)),
    stat("Audits", number(audits.length), `since ${moment(audits[0].audit_timestamp)}`),
    stat("Audits that alerted", number(audits.filter((audit) => audit.status === "ALERT").length), `${count(blind.length, "audit")} could not see`),
    counted.length ? stat("Evictions", total("pods_evicted"), [`${total("eviction_errors")} failed`, uncounted]) : stat("Evictions", "unknown", "no audit could count them"),
  );
}

function alertList({ alerts, earlierAlerts }, linkTo) {
  const row = (alert) => {
    const start = h("a.accent", { href: linkTo(alert.began), "data-key": `alert/${alert.check}/${alert.began}` }, moment(alert.began));
    const end = alert.ended ? `over after ${lasting(alert.began, alert.ended)}` : "not over";
    return [[start, h("div.quiet", end)], [h("div.who", status(alert.status), critical([alert])), alert.check], number(alert.audits)];
  };
  const rows = (some) => table(["Began", "Check", "Audits"], some.map(row));
  return card(
    "Alerts",
    alerts.length ? rows(alerts.slice(0, FIRST_ALERTS)) : h("p.quiet", "None in the archive."),
    alerts.length > FIRST_ALERTS && h("details", { "data-part": "alerts" }, h("summary", `${number(alerts.length - FIRST_ALERTS)} earlier`), rows(alerts.slice(FIRST_ALERTS))),
    earlierAlerts > 0 && h("p.quiet", `${count(earlierAlerts, "older alert")} not shown; trimtab sentinel history has them.`),
  );
}

function details(audit) {
  const firingFirst = audit.checks.toSorted((a, b) => (a.status === "NOMINAL") - (b.status === "NOMINAL"));
  const row = (check) => [h("b", check.name), h("div.who", status(check.status), check.status !== "NOMINAL" && critical([check])), check.detail];
  const strategies = Object.entries(audit.evictions_by_strategy);
  return card(
    [`Audit at ${moment(audit.audit_timestamp)}`, status(audit.status)],
    table(["Check", "Status", "Finding"], firingFirst.map(row)),
    strategies.length > 0 && h("div.chips", strategies.map(([name, evicted]) => h("span.chip", h("span.quiet", `${name} `), number(evicted)))),
    audit.notes.map((note) => h("p.quiet", note)),
  );
}
