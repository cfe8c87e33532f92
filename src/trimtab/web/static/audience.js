// The page on the audience's phones.

import { fill, h } from "./dom.js";
import { byName, highest, number } from "./format.js";
import { get, post, repeat } from "./http.js";

const [ballot, news] = ["ballot", "news"].map((id) => document.getElementById(id));
const buttons = new Map(); // kept from poll to poll, since a tap on a button that is replaced meanwhile is lost
let queue = Promise.resolve(); // one request at a time, so that an older tally cannot overwrite a vote

function ask(request) {
  return (queue = queue.then(request).then(draw).catch((error) => tell(error.message, "bad")));
}

function tell(text, tone) {
  if (news.textContent !== text) news.textContent = text;
  news.className = tone;
}

function button(node) {
  return h("button", { "data-key": node, onclick: () => ask(() => post("ballot", { node })) }, h("span.name", node), h("b"));
}

function draw({ nodes, mine, winner }) {
  if (nodes.length !== buttons.size || nodes.some(({ name }) => !buttons.has(name))) {
    buttons.clear();
    for (const name of nodes.map((node) => node.name).sort(byName)) buttons.set(name, button(name));
    fill(ballot, [...buttons.values()]);
  }
  const most = highest(nodes.map((node) => node.votes)) || 1;
  for (const { name, votes } of nodes) {
    const element = buttons.get(name);
    element.setAttribute("aria-pressed", name === mine);
    element.style.setProperty("--value", `${(votes / most) * 100}%`);
    element.lastChild.textContent = number(votes);
  }
  if (winner) tell(`The pod landed on ${winner}.`, "good");
  else tell(mine ? `You chose ${mine}.` : "Tap a node.", "");
}

repeat(() => ask(() => get("ballot")), 1500);
