// Elements are built here and nowhere parsed, so a name or a message can only ever be text.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name === "vars") for (const [key, each] of Object.entries(value)) element.style.setProperty(`--${key}`, each);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return append(element, children);
}

function append(parent, children) {
  for (const child of children.flat(Infinity)) if (child != null && child !== false && child !== "") parent.append(child);
  return parent;
}

/** `h("p.quiet", {title}, ...children)`. The attributes may be left out; `vars` sets custom properties. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = build(document.createElement(tag), rest[0]?.constructor === Object ? rest.shift() : null, rest);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces the children. The focus moves to the new element with the same `data-key`. */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(append(document.createDocumentFragment(), children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return parent;
}

/** A row of buttons, one of them pressed. `options` are pairs of a value and its label. */
export function segmented(label, options, chosen, choose) {
  const button = ([value, text]) =>
    h("button", { "data-key": `${label}/${value}`, "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text);
  return h("div.segmented", { role: "group", "aria-label": label }, options.map(button));
}

export function table(headings, rows) {
  const head = h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading))));
  const body = h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))));
  return h("div.scrolls", h("table", head, body));
}

export function card(title, ...children) {
  return h("section.card", h("h2", title), children);
}

export function stat(label, value, remark) {
  return h("div.stat", h("span.label", label), h("strong", value), remark && h("span.quiet", remark));
}

/** Wraps a drawing function, to skip it while its data stays the same. That spares selections and screen readers. */
export function whenChanged(draw) {
  let last;
  return (data) => {
    const text = JSON.stringify(data);
    if (text !== last) draw(data);
    last = text;
  };
}
