// Requests. A failure becomes an Error in the server's own words, with its `status`, or `offline` if none came.

const PATIENCE_MS = 5000;

async function request(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw Object.assign(new Error(error.name === "TimeoutError" ? "the server does not answer" : "cannot reach the server"), { offline: true });
  }
  if (!response.ok) throw Object.assign(new Error(text), { status: response.status });
  return JSON.parse(text);
}

/** A signal for a request that is answered at once or never, since one that stalls would hold up all that follow it. */
export function impatient() {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new DOMException("", "TimeoutError")), PATIENCE_MS);
  return controller.signal;
}

/** Null for what does not exist, which is an answer and no failure. */
export function unlessMissing(answer) {
  return answer.catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

export function get(path, query, signal) {
  return request(query ? `${path}?${new URLSearchParams(query)}` : path, { signal });
}

export function post(path, body = {}, signal) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });
}

/** Gives a function that makes a signal and aborts the one before it, so that only the latest answer is drawn. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** Runs `step` again and again, resting in between and while the tab is hidden. Gives a function that stops it. */
export function repeat(step, restMs) {
  let stopped = false;
  (async () => {
    while (!stopped) {
      const started = performance.now();
      if (!document.hidden) await step();
      // A slow step earns a longer rest, or a large cluster would keep the server planning for ever.
      await new Promise((wake) => setTimeout(wake, Math.max(restMs, performance.now() - started)));
    }
  })();
  return () => (stopped = true);
}
