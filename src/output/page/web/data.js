// Decodes the blocks of data. Each type mirrors the Rust type of the same name.

import { byId } from "./dom.js";

/** @import { Cost } from "./format.js" */
/** @import { Table } from "./table.js" */

/**
 * @typedef {{slice: number, variant: number, event: number}} Setting
 * @typedef {object} Index
 * @property {string} title
 * @property {string} version
 * @property {boolean} isFromCallgrind
 * @property {{name: string, formula: string | null}[]} events
 * @property {({benchmark: string, thread: string} | null)[]} slices
 * @property {{mine: boolean, inlined: boolean}[]} variants
 * @property {Setting[]} views
 * @property {number} possibleViews
 * @property {boolean} isComparison
 *
 * @typedef {object} Directory
 * @property {string | null} whyNone
 * @property {number[]} objects
 * @property {Record<number, Cost[] | undefined>} totals
 * @property {Record<number, [block: number, place: number] | undefined>} functions
 * @property {Record<number, string>} paths
 * @property {number} omitted
 */

/**
 * @typedef {{function: number, self: Cost, inclusive: Cost, calls: Cost, estimated: number, hasLines: number}} FunctionRow
 * @typedef {{caller: number, callee: number, calls: Cost, cost: Cost, estimated: number}} EdgeRow
 * @typedef {{function: number, path: number, line: number, callee: number, calls: Cost, cost: Cost, called: Cost,
 *   inlined: Cost, estimated: number}} LineRow
 * @typedef {{toParent: number, function: number, cost: Cost, guess: number, hot: number, change: Cost,
 *   heat: number}} FrameRow
 * @typedef {{path: number, origin: number, self: Cost, functions: number}} GroupRow
 *
 * @typedef {object} View
 * @property {Cost} total
 * @property {boolean} isEstimated
 * @property {Table<FunctionRow>} functions
 * @property {Table<EdgeRow>} edges
 * @property {Table<LineRow>} lines
 * @property {Table<{function: number, path: number, self: Cost}>} pieces
 * @property {Table<GroupRow>} objects
 * @property {Table<GroupRow>} files
 * @property {Table<GroupRow>} origins
 * @property {Flame} flame
 * @property {Changes | null} changes
 *
 * @typedef {{old: Cost, new: Cost, change: Cost}} Delta
 * @typedef {{name: string, label: string, file: string | null, line: number | null, place: string | null, change: Cost,
 *   reason: string, isEdited: boolean}} Cause
 * @typedef {{name: string, label: string, function: number, own: Delta, inclusive: Delta, calls: Delta}} Changed
 * @typedef {{total: Delta, causes: Cause[], rest: string, functions: Changed[], omitted: number}} Changes
 *
 * @typedef {object} Flame
 * @property {Cost} total
 * @property {boolean} hasNegativeCosts
 * @property {string | null} certain
 * @property {Table<FrameRow>} frames
 * @property {Table<FrameRow>} inverted
 * @property {[name: string, label: string][]} names
 */

/**
 * @typedef {"own" | "library" | "system"} Origin
 * @typedef {{name: string, label: string, object: number, file: number, origin: Origin, inlined: boolean}} Entry
 * @typedef {{state: "embedded", stale: boolean, stretches: [first: number, lines: string[]][]}
 *   | {state: "missing" | "noRoom" | "withheld"}} Excerpt
 * @typedef {{functions: [number, string, string, number, number, Origin, boolean][], paths: Record<number, string>}} Names
 */

/** Stands in a column of ids for "none". */
export const NONE = -1;
/** @type {Origin[]} */
export const ORIGINS = ["own", "library", "system"];

/** @type {Map<string, Promise<unknown>>} */
const decodedBlocks = new Map();

/**
 * @template Value
 * @param {string} id
 */
export function block(id) {
  if (!decodedBlocks.has(id)) decodedBlocks.set(id, decode(byId(id).textContent));
  return /** @type {Promise<Value>} */ (decodedBlocks.get(id));
}

/** @param {string} base64 */
function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"))).json();
}

// The first view is asked for here too, so that it is decoded alongside the others.
/** @type {[Index, Names, Record<number, Excerpt | undefined>, Directory, View]} */
const firstBlocks = await Promise.all([
  block("index"),
  block("names"),
  block("sources"),
  block("code"),
  block("view-0"),
]);
export const [index, names, excerpts, codeDirectory] = firstBlocks;

/** @type {Entry[]} */
const entries = [];
for (const [id, name, label, object, file, origin, inlined] of names.functions) {
  entries[id] = { name, label, object, file, origin, inlined };
}

/** @param {number} id */
export function isFunction(id) {
  return id in entries;
}

/**
 * The function with this number. A view also numbers the frames that are no function.
 * @param {number} id
 * @param {View} [view]
 * @returns {Entry}
 */
export function entry(id, view) {
  if (entries[id]) return entries[id];
  const [name, label] = view?.flame.names[NONE - id - 1] ?? ["???", "???"];
  return { name, label, object: NONE, file: NONE, origin: "system", inlined: false };
}

/** @param {number} id */
export function pathName(id) {
  return names.paths[id] ?? codeDirectory.paths[id] ?? "???";
}

/**
 * The text of a source line, if it is embedded.
 * @param {number} path
 * @param {number} line
 */
export function sourceLine(path, line) {
  const excerpt = excerpts[path];
  if (excerpt?.state !== "embedded") return undefined;
  const stretch = excerpt.stretches.findLast(([first]) => first <= line);
  return stretch?.[1][line - stretch[0]];
}
