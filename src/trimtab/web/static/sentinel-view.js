// The sentinel's audits over time, its alerts, and the checks of one audit. The address names the cluster and the audit.

import { isGap, timeline, TONES } from "./audit-timeline.js";
import { card, fill, h, segmented, stat, table, whenChanged } from "./dom.js";
import { count, lasting, moment, number, sum } from "./format.js";
import { latest, repeat } from "./http.js";

const MOST_SHOWN = 144; // two days, at the default schedule
const FIRST_ALERTS = 8;

const status = (name) => h(`span.tag.${TONES[name]}`, name);
const firing = (audit) => audit.checks.filter((check) => check.status !== "NOMINAL");
const critical = (checks) => checks.some((check) => check.severity === "critical") && h("span.tag.bad", "critical");
const byTime = (a, b) => new Date(a.audit_timestamp) - new Date(b.audit_timestamp);

export function sentinelView({ source, attempt, link, notices }) {
  const [element, nextSignal] = [h("div.stack.sentinel"), latest()];
  let asked = new URLSearchParams();
  let history, stop;

  const draw = whenChanged(({ clusters, cluster, now, audits, alerts, shown }) => {
    const linkTo = (audit) => link("sentinel", { cluster: cluster.name, audit: audit.audit_timestamp });
    const label = (each) => [each.name, " ", each.silent ? h("span.tag.warn", "SILENT") : status(each.status)];
    const choose = (name) => (location.hash = link("sentinel", { cluster: name }));
    fill(
      element,
      clusters.length > 1 && segmented("Cluster", clusters.map((each) => [each.name, label(each)]), cluster?.name, choose),
      cluster
        ? [
            summary(audits, cluster),
            card(["Evictions", h("span.quiet", "in each audit; choose one to see its checks")], timeline(audits, shown, cluster, now, (audit) => location.replace(linkTo(audit)))),
            h("div.pair", shown ? details(shown) : h("p.card.empty", "The archive holds no such audit."), alertList(episodes(alerts, cluster), linkTo)),
          ]
        : h("p.card.empty", clusters.length ? "The archive holds no audit of this cluster." : "The archive holds no audits yet."),
    );
  });

  async function load(signal) {
    const { now, clusters } = await source.clusters(signal);
    for (const each of clusters) each.silent = isGap(each.last, now, each) && lasting(each.last, now);
    const silent = clusters.filter((each) => each.silent);
    notices.post("sentinel", silent.map((each) => `No audit of ${each.name} for ${each.silent}. Is its sentinel running?`), ["sentinel"]);
    // Unless the address names one, the cluster stays the one that was first shown.
    const name = asked.get("cluster") ?? history?.name ?? clusters[0]?.name;
    const cluster = clusters.find((each) => each.name === name);
    if (!cluster) return draw({ clusters });
    if (history?.name !== name || history.last !== cluster.last) history = await historyOf(cluster, signal);
    const [{ audits, alerts }, at] = [history, asked.get("audit")];
    const shown = at ? ([...audits, ...alerts].find((audit) => audit.audit_timestamp === at) ?? (await source.audit(name, at, signal))) : audits.at(-1);
    draw({ clusters, cluster, now: cluster.silent ? `${now.slice(0, 16)}Z` : cluster.last, audits, alerts, shown });
  }

  async function historyOf({ name, last }, signal) {
    const [all, ...bad] = await Promise.all([{}, { status: "ALERT" }, { status: "UNKNOWN" }].map((only) => source.audits({ cluster: name, ...only }, signal)));
    return { name, last, audits: all.slice(-MOST_SHOWN), alerts: bad.flat().sort(byTime) };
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

/** Audits in a row in which the same checks fire are one alert. The latest comes first. */
function episodes(audits, { periodSeconds }) {
  const names = (audit) => firing(audit).map((check) => check.name).join();
  const runs = [];
  for (const audit of audits) {
    const before = runs[0]?.at(-1);
    if (before && names(before) === names(audit) && byTime(audit, before) < 1.5 * periodSeconds * 1000) runs[0].push(audit);
    else runs.unshift([audit]);
  }
  return runs;
}

function alertList(runs, linkTo) {
  const row = (run) => {
    const [first, checks] = [run[0], firing(run[0])];
    const start = h("a.accent", { href: linkTo(first), "data-key": `alert/${first.audit_timestamp}` }, moment(first.audit_timestamp));
    return [start, [h("div.who", status(first.status), critical(checks)), checks.map((check) => check.name).join(", ")], number(run.length)];
  };
  const rows = (some) => table(["Began", "Checks", "Audits"], some.map(row));
  return card(
    "Alerts",
    runs.length ? rows(runs.slice(0, FIRST_ALERTS)) : h("p.quiet", "None in the archive."),
    runs.length > FIRST_ALERTS && h("details", h("summary", `${number(runs.length - FIRST_ALERTS)} earlier`), rows(runs.slice(FIRST_ALERTS))),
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
