// The moves, as curves from each pod to its new place.

import { fill, svg } from "./dom.js";

const MOST_FAINT = 80; // more would hide the map, so then only the highlighted ones are drawn

export function arrows(map, tiles) {
  const element = svg("svg", { class: "arrows", "aria-hidden": "true" });
  let shown = [[], []];

  function centre(node, pod, origin) {
    const tile = tiles.get(node);
    const box = (tile.querySelector(`[data-pod="${CSS.escape(pod)}"]`) ?? tile).getBoundingClientRect();
    return [box.left + box.width / 2 - origin.left, box.top + box.height / 2 - origin.top];
  }

  function curve(move, kind, origin) {
    const [[x1, y1], [x2, y2]] = [move.from, move.to].map((node) => centre(node, move.pod, origin));
    const [cx, cy] = [(x1 + x2) / 2 + (y2 - y1) / 7, (y1 + y2) / 2 - (x2 - x1) / 7];
    const degrees = (Math.atan2(y2 - cy, x2 - cx) * 180) / Math.PI;
    return svg(
      "g",
      { class: kind },
      svg("path", { class: "line", d: `M${x1} ${y1}Q${cx} ${cy} ${x2} ${y2}` }),
      svg("path", { d: "M0 0l-8 -3.5v7z", transform: `translate(${x2} ${y2}) rotate(${degrees})` }),
    );
  }

  function draw(all, bold) {
    shown = [all, bold];
    element.style.setProperty("--moves", all.length || 1);
    const origin = map.getBoundingClientRect();
    const curves = (moves, kind) =>
      moves.filter((move) => move.to !== move.from && tiles.has(move.from) && tiles.has(move.to)).map((move) => curve(move, kind, origin));
    fill(element, bold.length ? curves(bold, "bold") : all.length <= MOST_FAINT && curves(all, "faint"));
  }

  new ResizeObserver(() => draw(...shown)).observe(map);
  return { element, draw };
}
