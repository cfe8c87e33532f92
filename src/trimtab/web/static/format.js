// Numbers and names as people read them.

// Halves round as they do on the command line, where 62.5% reads 62%.
const [whole, plain] = [0, 1].map((digits) => new Intl.NumberFormat("en", { maximumFractionDigits: digits, roundingMode: "halfEven" }));

export const number = (value) => (value == null ? "–" : plain.format(value));
export const percent = (value) => (value == null ? "–" : `${whole.format(value)}%`);
export const signed = (value) => `${value < 0 ? "−" : "+"}${number(Math.abs(value))}`;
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

/** In whatever unit the prices have, and with the digits that the command line gives. */
export const money = (value) => (value < 100 ? value.toLocaleString("en", { maximumSignificantDigits: 3 }) : whole.format(value));

const BINARY = ["", "Ki", "Mi", "Gi", "Ti"].map((suffix, power) => [1024 ** power, suffix]);
const DECIMAL = ["k", "M", "G", "T"].map((suffix, power) => [1000 ** (power + 1), suffix]);
const UNITS = [...BINARY, ...DECIMAL].sort(([a], [b]) => a - b);
const isBytes = (resource) => /memory|storage|hugepages/.test(resource);

/** For a sum or a size, which are seldom round. */
export function amount(resource, value) {
  if (resource === "cpu") return value < 1000 ? `${value}m` : `${value / 1000}`;
  const [size, suffix] = (isBytes(resource) && BINARY.findLast(([each]) => value >= each)) || BINARY[0];
  return (value / size).toLocaleString("en", { maximumFractionDigits: 2 }) + suffix;
}

/** As a manifest would have it. Nothing is rounded, since a pod may miss a node by very little. */
function quantity(resource, value) {
  if (resource === "cpu") return value % 1000 ? `${value}m` : value / 1000;
  const [size, suffix] = (isBytes(resource) && value && UNITS.findLast(([each]) => value % each === 0)) || BINARY[0];
  return value / size + suffix;
}

export function requests(wanted) {
  const parts = Object.keys(wanted).sort().map((resource) => `${quantity(resource, wanted[resource])} ${resource}`);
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
