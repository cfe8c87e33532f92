// Back returns to where you were in a list. The browser cannot do that alone, since it scrolls before a view is drawn.

const visit = Math.random(); // the history outlives a reload, and the places do not

/** Gives a function to call on each change of address. That gives the scroll to return to, or undefined for a new entry. */
export function windowPlaces() {
  const places = new Map();
  let entry;
  history.scrollRestoration = "manual";
  return () => {
    places.set(entry, scrollY);
    if (!history.state) history.replaceState(`${visit}/${places.size}`, "");
    entry = history.state;
    return places.get(entry);
  };
}

/** An element forgets its scroll when it is taken off the page. Gives a function that restores the scroll it had with `content`. */
export function keptScroll(element, content) {
  let top = 0;
  element.addEventListener("scroll", () => content.isConnected && (top = element.scrollTop));
  return () => (element.scrollTop = top);
}
