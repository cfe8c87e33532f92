// What outlives a reload. A sandboxed report has no storage, and then nothing does.

/** `area` is "localStorage" or "sessionStorage". */
export function stored(area, key) {
  function attempt(use) {
    try {
      return use(window[area]);
    } catch {
      return null;
    }
  }
  return { read: () => attempt((storage) => storage.getItem(key)), write: (text) => attempt((storage) => storage.setItem(key, text)) };
}
