// What is at risk, what blocks an upgrade and what is wasted: the findings with their fixes, and the tables behind them.

import { card, fill, h, stat, table } from "./dom.js";
import { count, groupBy, moment, number, sum } from "./format.js";
import { latest } from "./http.js";
import { zoneLink } from "./losses.js";

const TONES = { critical: "bad", warning: "warn", info: "" };
const BLOCKED = { budget: "Blocked by a budget", "no room": "Leave a pod with no node", "no owner": "Blocked by a bare pod", mark: "Kept from autoscalers" };
const [OF_A_KIND, MOST_ROWS, MOST_NAMES] = [3, 8, 3];

export function reportView(session) {
  const [status, body] = [h("div.bar"), h("div.stack")];
  const nextSignal = latest();

  async function refresh() {
    const signal = nextSignal();
    fill(status, h("span.working", { role: "status" }, "Losing each node and zone"));
    status.hidden = false;
    await session.attempt("report", async () => {
      const report = await session.source.report(signal);
      session.notices.post("report", report.warnings, ["report"]);
      fill(body, whole(report, session));
      fill(status, session.scene.live && [h("span.quiet.grows", `As of ${moment(report.time)}`), h("button", { onclick: refresh }, "Refresh")]);
      status.hidden = !session.scene.live;
    });
  }

  return { element: h("div.stack.report", status, body), refresh, leave: nextSignal };
}

function whole(report, session) {
  const { savings, change, findings } = report;
  const money = (value) => savings.currency + (value && value < 100 ? value.toFixed(2) : number(Math.round(value)));
  const found = (severity) => findings.filter((each) => each.severity === severity).length;
  const tally = (severity) => h(`span.${found(severity) ? TONES[severity] : "good"}`, number(found(severity)));
  const basis = savings.estimated ? "estimated from the nodes' sizes" : "by your prices";
  return [
    h(
      "div.stats",
      stat("Critical", tally("critical"), change ? "added by the change" : `on ${count(report.nodes, "node")}`),
      stat("Warnings", tally("warning"), change ? "added by the change" : `among ${count(report.pods, "pod")}`),
      stat("Nodes that cannot be drained", number(new Set(report.upgrade.blocked.map((each) => each.node)).size)),
      stat("Nodes, a month", money(savings.before), basis),
      change
        ? stat("Requests, a month", `${change.cost < 0 ? "−" : "+"}${money(Math.abs(change.cost))}`, `${count(change.pods, "new pod")}, ${number(change.unplaced)} not running`)
        : stat("Could be saved", money(savings.before - savings.after), count(savings.nodes.length, "node")),
    ),
    h(
      "div.pair",
      card("What to do", findings.length ? findingList(findings) : h("p.good", change ? "The change adds no risk." : "All clear.")),
      h("div.stack", losses(report.losses, session), upgrade(report.upgrade, session), autoscalers(report.autoscalers), held(savings, money)),
    ),
    [...(change?.applied ?? []), ...report.notes].map((text) => h("p.quiet", text)),
  ];
}

const more = (hidden, label, draw) => hidden.length > 0 && h("details", h("summary", `${number(hidden.length)} ${label}`), draw(hidden));

function findingList(findings) {
  const rows = (some) => some.map((each, at) => finding(each, some[at + 1]?.fix !== each.fix));
  const kinds = [...groupBy(findings, (each) => `${each.severity}/${each.kind}`).values()];
  return kinds.map((alike) => h("div.findings", rows(alike.slice(0, OF_A_KIND)), more(alike.slice(OF_A_KIND), "more like that", rows)));
}

function finding({ severity, subject, detail, fix, members }, withFix) {
  const [sentence, ...code] = fix.split("\n");
  return h(
    "div.finding",
    h(`span.tag.${TONES[severity]}`, severity),
    h(
      "div",
      h("h3.name", subject),
      h("p", detail),
      members.length > MOST_NAMES && more(members, "in all", (all) => h("p.name", all.join(", "))),
      withFix && [h("p.fix", h("b", "Fix: "), sentence), code.length > 0 && h("pre", code.join("\n"))],
    ),
  );
}

function paged(headings, rows) {
  return [table(headings, rows.slice(0, MOST_ROWS)), more(rows.slice(MOST_ROWS), "more", (rest) => table(headings, rest))];
}

function names(all, draw = (name) => h("span.name", name.replace(/\/.*\//, "/"))) {
  const listed = (some) => some.flatMap((each, at) => [at > 0 && ", ", draw(each)]);
  return all.length ? [listed(all.slice(0, MOST_NAMES)), more(all.slice(MOST_NAMES), "more", listed)] : h("span.quiet", "–");
}

function losses(all, session) {
  const [down, stranded] = [(each) => each.dark.length + each.majority.length, (each) => sum(each.pending.map((pods) => pods.count))];
  const harmful = all.filter((each) => down(each) || stranded(each));
  harmful.sort((a, b) => (b.scope === "zone") - (a.scope === "zone") || down(b) - down(a) || stranded(b) - stranded(a));
  const link = ({ scope, name }) => h("span.unbroken", scope === "zone" ? zoneLink(name, session) : session.nodeLink(name));
  const row = (each) => [link(each), names(each.dark), names(each.majority), h("span.unbroken", stranded(each) ? count(stranded(each), "pod") : "–")];
  return card("If a zone or a node is lost", harmful.length ? paged(["Lost", "Goes dark", "No majority", "No node for"], harmful.map(row)) : h("p.good", "Nothing goes down."));
}

function upgrade({ blocked, marked, down, downWithInterceptor }, session) {
  const nodes = (blocks) => names([...new Set(blocks.map((each) => each.node))], (node) => session.nodeLink(node));
  const row = ([cause, blocks]) => [BLOCKED[cause], nodes(blocks), nodes(blocks.filter((each) => !each.liftedByInterceptor))];
  const rows = [...groupBy([...blocked, ...marked], (each) => each.cause)].map(row);
  if (down.length) rows.push(["Goes down", names(down), names(downWithInterceptor)]);
  return card("An upgrade that drains each node", rows.length ? table(["", "Today", "With the interceptor"], rows) : h("p.good", "Nothing blocks it, and nothing goes down."));
}

function autoscalers(all) {
  const row = (each) => [h("span.name", each.workload), number(each.replicas), `${number(each.fit)} of ${number(each.maximum)}`, each.newNode ? `fit on new nodes like ${each.newNode}` : each.detail];
  const shortFirst = [...all].sort((a, b) => a.fit - a.maximum - (b.fit - b.maximum));
  return all.length > 0 && card("Autoscalers", paged(["Workload", "Now", "Fit", "The rest"], shortFirst.map(row)));
}

function held(savings, money) {
  const row = (each) => [h("span.unbroken", each.reason), number(each.nodes.length), h("span.unbroken", money(each.price)), h("span.quiet.small", each.example)];
  return savings.held.length > 0 && card("Underused nodes that stay", table(["Held by", "Nodes", "A month", "Such as"], savings.held.map(row)));
}
