// The presenter's side of the vote: the QR code, the live tally, and where each deployment landed.

import { card, fill, h, whenChanged } from "./dom.js";
import { byName, count, highest, number, sum } from "./format.js";
import { get, impatient, post, repeat } from "./http.js";

export function voteView({ attempt }) {
  const [invitation, tally, landings] = [h("div"), h("div.tally"), h("div", { role: "status" })];
  const total = h("span.quiet");
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault(); // held down, it would click again and again
  const buttons = h("div.bar", { onkeydown }, h("button.primary", { onclick: (event) => act("deploy", event) }, "Deploy a pod"), h("button", { onclick: (event) => act("clear", event) }, "New round"));
  const code = h("img.code", { src: "api/vote/code.svg", alt: "QR code of the vote's address" });
  let stop, acting;

  const drawLandings = whenChanged((all) => fill(landings, all.toReversed().slice(0, 5).map(landing)));
  const drawInvitation = whenChanged(([link, open, real]) =>
    fill(
      invitation,
      h("p", h("a.name", { href: link, target: "_blank", rel: "noreferrer" }, link)),
      !open && h("p.quiet", "Only this machine can reach it. Open it to the room with ", h("span.unbroken", "--vote-address"), "."),
      h("p.quiet", real ? "Deployments are created in the cluster." : "Pods are placed in the engine; no cluster is changed."),
    ),
  );

  function draw(vote) {
    drawInvitation([vote.link, vote.open, vote.real]);
    drawLandings(vote.landings);
    fill(total, count(sum(vote.nodes.map((node) => node.votes)), "vote"), vote.turnedAway > 0 && h("span.warn", ` · ${number(vote.turnedAway)} more not counted yet`));
    fill(tally, rows(vote));
  }

  /** Once for a double click, however quickly the first click is answered. */
  async function act(name, { detail: clicks }) {
    if (acting || clicks > 1) return;
    acting = true;
    await attempt("action", async () => draw(await post(`api/vote/${name}`)));
    acting = false;
  }

  function refresh() {
    stop = repeat(() => attempt("vote", async () => draw(await get("api/vote", null, impatient()))), 500);
  }

  const left = h("section.card.invitation", h("h2.large", "Where should the next pod go?"), code, invitation);
  const right = card(["The most chosen node that fits wins", total], buttons, landings, tally);
  return { element: h("div.vote", left, right), refresh, leave: () => stop() };
}

function landing({ pod, node, message }) {
  return h(`p.landing.${message ? "warn" : "good"}`, h("span.name", pod), node && [" landed on ", h("b.name", node)], message && `${node ? ", but" : ":"} ${message}`);
}

function rows({ nodes, landings }) {
  const most = highest(nodes.map((node) => node.votes)) || 1;
  const row = ({ name, votes, obstacle }) =>
    h(
      `div.candidate.${obstacle ? "unfit" : ""}`,
      h("span.who", h("span.name", name), landings.filter((each) => each.node === name).map((each) => h("i.pod.here", { title: each.pod }))),
      h("span.track", h("i", { vars: { value: `${(votes / most) * 100}%` } }), obstacle && h("span.obstacle", `does not fit: ${obstacle}`)),
      h("b.figure", number(votes)),
    );
  return nodes.toSorted((a, b) => b.votes - a.votes || byName(a.name, b.name)).map(row);
}
