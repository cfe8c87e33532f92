// Stacked bars of the best nodes' scores.

import { h } from "./dom.js";
import { highest, number, sum } from "./format.js";

// The default plugins keep their colours from pod to pod. Others take those that are left.
const COLOURED = ["NodeResourcesFit", "PodTopologySpread", "NodeResourcesBalancedAllocation", "NodeAffinity", "InterPodAffinity", "TaintToleration", "ImageLocality"];
const SPARE_COLOURS = 2;

export function scoreBars({ best, weights, chosen, node: present }, { nodeLink }) {
  const plugins = Object.keys(weights);
  // What is the same on every node shown decides nothing, so it is drawn first, in grey.
  const even = plugins.filter((name) => best.every((each) => each.scores[name] === best[0].scores[name]));
  const deciding = plugins.filter((name) => !even.includes(name));
  const others = deciding.filter((name) => !COLOURED.includes(name));
  const colour = (name) => `series-${others.includes(name) ? COLOURED.length + (others.indexOf(name) % SPARE_COLOURS) : COLOURED.indexOf(name)}`;
  const most = highest(best.map((each) => each.total)) || 1;
  const shared = sum(even.map((name) => best[0].scores[name]));
  const evenText = even.map((name) => `${name} ${best[0].scores[name]}`).join(", ");

  const segment = (kind, title, value) =>
    value > 0 && h(`i.${kind}`, { title, vars: { value: `${(value / most) * 100}%` } }, value / most > 0.04 && number(value));
  const row = ({ node, rank, total, scores }) =>
    h(
      `div.score.${node === chosen ? "chosen" : ""}`,
      h("span.quiet", number(rank)),
      h("span.who", nodeLink(node), node === chosen && h("span.tag.accent", "chosen"), node === present && h("span.tag", "now")),
      h(
        "span.track",
        { role: "img", "aria-label": plugins.map((name) => `${name} ${scores[name]}`).join(", ") },
        segment("even", evenText, shared),
        deciding.map((name) => segment(colour(name), `${name} ${scores[name]}`, scores[name])),
      ),
      h("b.figure", number(total)),
    );
  const keys = deciding.map((name) => h("span", h(`i.swatch.${colour(name)}`), `${name} ×${weights[name]}`));
  return [best.map(row), h("div.legend", keys, even.length > 0 && h("span", h("i.swatch.even"), `Equal on all of these: ${evenText}`))];
}
