// Numbers and paths as people read them.

/**
 * A whole number. Beyond 2^53 it comes as text, so that its digits stay exact.
 * @typedef {number | string} Cost
 */

/** @param {Cost} cost */
export function grouped(cost) {
  return String(cost).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {Cost} change */
export function signed(change) {
  return (Number(change) > 0 ? "+" : "") + grouped(change);
}

/**
 * @param {Cost} cost
 * @param {Cost} total
 */
export function share(cost, total) {
  return Number(total) === 0 ? 0 : Number(cost) / Number(total);
}

/**
 * @param {Cost} cost
 * @param {Cost} total
 */
export function percent(cost, total) {
  const value = 100 * share(cost, total);
  return value > 0 && value < 0.005 ? "<0.01%" : `${value.toFixed(2)}%`;
}

/**
 * A count in at most six characters.
 * @param {Cost} count
 */
export function compact(count) {
  return Number(count) < 100_000 ? grouped(count) : COMPACT.format(Number(count));
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
}
