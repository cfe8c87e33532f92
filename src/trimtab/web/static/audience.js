// The page on the audience's phones.

import { fill, h } from "./dom.js";
import { byName, highest, number } from "./format.js";
import { get, impatient, post, repeat } from "./http.js";

const [ballot, news] = ["ballot", "news"].map((id) => document.getElementById(id));
const buttons = new Map(); // kept from poll to poll, since a tap on a button that is replaced meanwhile is lost
let turn = 0; // rises as a vote starts and ends, so that an older tally cannot overwrite it
let refused = null; // the last vote, if it failed, and the landing that was known then
let landed = null;

async function look() {
  const asked = turn;
  try {
    const tally = await get("ballot", null, impatient());
    if (asked === turn) draw(tally);
  } catch (error) {
    if (asked === turn && !refused) tell(error.message, "bad");
  }
}

async function vote(node) {
  const asked = ++turn;
  const answer = await post("ballot", { node }, impatient()).catch((error) => error);
  if (asked !== turn) return;
  turn++;
  refused = answer instanceof Error ? { node, landed } : null;
  if (refused) tell(`Your vote for ${node} did not get through: ${answer.message}`, "bad");
  else draw(answer);
}

function tell(text, tone) {
  if (news.textContent !== text) news.textContent = text;
  news.className = tone;
}

function button(node) {
  return h("button", { "data-key": node, onclick: () => vote(node) }, h("span.name", node), h("b"));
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
  landed = winner;
  if (refused && refused.node !== mine && refused.landed === winner) return;
  refused = null;
  if (winner) tell(`The pod landed on ${winner}.`, "good");
  else tell(mine ? `You chose ${mine}.` : "Tap a node.", "");
}

repeat(look, 1500);
