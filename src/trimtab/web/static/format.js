// Numbers and names as people read them.

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const number = (value) => (value == null ? "–" : plain.format(value));
export const percent = (value) => (value == null ? "–" : `${Math.round(value)}%`);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const highest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
export const byName = new Intl.Collator("en", { numeric: true }).compare;
export const moment = (time) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

export function seconds(length) {
  const [size, unit] = [[86_400, "day"], [3600, "hour"], [60, "minute"]].find(([each]) => length >= 2 * each) ?? [1, "second"];
  return count(size > 1 ? Math.floor(length / size) : Math.ceil(length), unit);
}

export const lasting = (from, to) => seconds((new Date(to) - new Date(from)) / 1000);

export function amount(resource, value) {
  if (resource === "cpu") return value < 1000 ? `${value}m` : number(value / 1000);
  if (!/memory|storage|hugepages/.test(resource) || !value) return number(value);
  const power = Math.min(4, Math.floor(Math.log2(value) / 10));
  return number(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti"][power];
}

export function requests(wanted) {
  const parts = Object.keys(wanted).sort().map((resource) => `${amount(resource, wanted[resource])} ${resource}`);
  return parts.join(" · ") || "no requests";
}

/** A Map, since a name such as "constructor" is no safe key for an object. */
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
