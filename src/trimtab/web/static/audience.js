// The page on the audience's phones.

import { fill, h, whenChanged } from "./dom.js";
import { byName, highest, number } from "./format.js";
import { get, impatient, post, repeat } from "./http.js";

const [ballot, news] = ["ballot", "news"].map((id) => document.getElementById(id));
const buttons = new Map(); // kept from poll to poll, since a tap on a button that is replaced meanwhile is lost
let turn = 0; // rises as a vote starts and ends, so that neither end takes an older answer for a newer one
let unsent = null; // the latest vote while it has not been counted, with the reason once it has failed
let round;

async function look() {
  if (unsent?.retry) await vote(unsent.node, unsent.failure);
  const asked = turn;
  try {
    const tally = await get("ballot", null, impatient());
    if (asked === turn) draw(tally);
  } catch (error) {
    if (asked === turn) tell([unsent?.failure ?? error.message, "bad"]);
  }
}

async function vote(node, failure) {
  const asked = ++turn;
  unsent = { node, failure };
  tell(ownVote());
  const answer = await post("ballot", { node, turn: asked }, impatient()).catch((error) => error);
  if (asked !== turn || !unsent) return;
  turn++;
  if (answer instanceof Error) {
    const retry = answer.offline || answer.status === 429;
    unsent = { node, retry, failure: `Your vote for ${node} did not get through: ${answer.message}${retry ? ". Trying again." : ""}` };
    return tell(ownVote());
  }
  unsent = null;
  draw(answer);
}

const drawNews = whenChanged((parts) => fill(news, parts.map(([text, tone = ""], at) => [at > 0 && " ", h(`span.${tone}`, text)])));

/** Each part is a sentence and its tone. */
const tell = (...parts) => drawNews(parts.filter(Boolean));

function ownVote(mine) {
  if (unsent) return unsent.failure ? [unsent.failure, "bad"] : [`Sending your vote for ${unsent.node}.`];
  return [mine ? `You chose ${mine}.` : "Tap a node."];
}

function latestPod({ number: nth, node, chosen }) {
  if (!node) return [`Pod ${nth} is waiting for a node.`];
  return chosen ? [`Pod ${nth} landed on ${node}.`, "good"] : [`Pod ${nth} landed on ${node}, but not by your votes.`, "warn"];
}

function button(node) {
  return h("button", { "data-key": node, onclick: () => vote(node) }, h("span.name", node), h("b"));
}

function draw(tally) {
  const { nodes, mine } = tally;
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
  if (tally.round !== round) unsent = null;
  [round, turn] = [tally.round, Math.max(turn, tally.turn)];
  tell(ownVote(mine), tally.news && latestPod(tally.news));
}

repeat(look, 1500);
