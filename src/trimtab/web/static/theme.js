// Light or dark: the system's choice, until the button is pressed.

import { h } from "./dom.js";

const root = document.documentElement;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // a sandboxed report has no storage
  }
}

function toggle() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  withStorage((storage) => storage.setItem("trimtab-theme", root.dataset.theme));
}

root.dataset.theme = withStorage((storage) => storage.getItem("trimtab-theme")) ?? "";

export function themeButton() {
  const label = "Switch between light and dark";
  return h("button.theme", { "data-key": "theme", "aria-label": label, title: label, onclick: toggle }, h("i"));
}
