// The one place, above every view, for whatever qualifies the answers below it: warnings, outages, edits.

import { fill, h, whenChanged } from "./dom.js";
import { count } from "./format.js";

const TONES = ["bad", "accent", "warn"]; // the most pressing first
const MOST_WARNINGS = 3; // in sight at once; the other tones are never folded away

export function noticeBoard() {
  const element = h("div.notices", { role: "status", "aria-label": "Warnings" });
  const posted = new Map();
  let view;

  const drawChanged = whenChanged((notices) => {
    const folded = notices.filter(({ tone }) => tone === "warn").slice(MOST_WARNINGS);
    const more = folded.length > 0 && h("details.notice.warn", h("summary", count(folded.length, "more warning")), folded.map(({ text }) => h("p", text)));
    fill(element, notices.filter((each) => !folded.includes(each)).map(notice), more);
  });

  function draw() {
    const all = [...posted.values()].flatMap(({ notices, views }) => (!views || views.includes(view) ? notices : []));
    const once = [...new Map(all.map((each) => [each.text, each])).values()];
    drawChanged(once.sort((a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone)));
  }

  return {
    element,

    /** Replaces what `source` posted before. A notice is a warning's text, or `{tone, text, button}`. With `views`, only those show it. */
    post(source, notices, views) {
      posted.set(source, { notices: notices.map((each) => (typeof each === "string" ? { tone: "warn", text: each } : each)), views });
      draw();
    },

    showFor(name) {
      view = name;
      draw();
    },
  };
}

function notice({ tone, text, button }) {
  const [first, ...rest] = text.split("\n");
  if (rest.length > 0) return h(`details.notice.${tone}`, h("summary", first), h("p.name", rest.join("\n")));
  return h(`div.notice.bar.${tone}`, h("p", text), button);
}
