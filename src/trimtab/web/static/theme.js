// Light or dark: the system's choice, until the button is pressed.

import { h } from "./dom.js";
import { stored } from "./storage.js";

const root = document.documentElement;
const choice = stored("localStorage", "trimtab-theme");

function toggle() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  choice.write(root.dataset.theme);
}

root.dataset.theme = choice.read() ?? "";

export function themeButton() {
  const label = "Switch between light and dark";
  return h("button.theme", { "data-key": "theme", "aria-label": label, title: label, onclick: toggle }, h("i"));
}
