import { h } from "./dom.js";

export function simulationView() {
  return { element: h("div"), refresh() {} };
}
