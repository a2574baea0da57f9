// What is selected and shown. It lives in the URL's fragment, so that history and links restore it.

import { index, NONE } from "./data.js";

/** @import { Setting, View } from "./data.js" */

const OPENING = {
  event: index.events[0].name,
  benchmark: "",
  thread: "",
  mine: index.variants[0].mine,
  inlined: index.variants[0].inlined,
  function: NONE,
  file: NONE,
  line: 0,
  address: "",
  search: "",
  sort: "self",
  reverse: false,
  group: "",
  graph: index.isComparison ? "causes" : "flame",
  code: "source",
  zoom: NONE,
  invert: false,
  hot: true,
  counts: false,
};

const CHOICES = new Map([
  ["sort", ["name", "self", "inclusive", "calls"]],
  ["group", ["object", "file", "origin"]],
  ["graph", ["flame", "calls", OPENING.graph]],
  ["code", ["source", "instructions"]],
]);

/**
 * @typedef {typeof OPENING} State
 *
 * @typedef {object} Scene All that a pane draws from.
 * @property {State} state
 * @property {Setting} setting
 * @property {View} view
 * @property {number} selected The selected function, or the one that stands in while none is.
 */

let current = fromFragment();
let onChange = () => {};

export function currentState() {
  return current;
}

/** @param {() => void} listener */
export function watchState(listener) {
  onChange = listener;
  addEventListener("popstate", () => {
    current = fromFragment();
    onChange();
  });
}

/**
 * Changes the state. A `passing` change, such as a typed letter, replaces the last one of its kind in the history.
 * @param {Partial<State>} changes
 * @param {string} [passing]
 */
export function go(changes, passing) {
  const before = toFragment(current);
  current = { ...current, ...changes };
  const fragment = toFragment(current);
  if (fragment !== before) {
    try {
      history[passing && history.state === passing ? "replaceState" : "pushState"](passing, "", fragment);
    } catch {
      // Browsers refuse a flood of changes, and a sandboxed frame refuses all. The page works without history.
    }
  }
  onChange();
}

/**
 * Selects a function, and with `place` one of its lines.
 * @param {number} id
 * @param {Partial<State>} [place]
 * @param {string} [passing]
 */
export function select(id, place, passing) {
  go({ function: id, file: NONE, line: 0, address: "", ...place }, passing);
}

/**
 * The number of the view for a state's switches, or -1 if the page has none.
 * @param {State} state
 */
export function viewFor(state) {
  return index.views.findIndex(({ slice, variant, event }) => {
    const { mine, inlined } = index.variants[variant];
    const isSlice = index.slices[slice]?.benchmark === state.benchmark && index.slices[slice].thread === state.thread;
    return isSlice && mine === state.mine && inlined === state.inlined && index.events[event].name === state.event;
  });
}

/**
 * The switches as they stand for a view.
 * @param {Setting} setting
 */
export function switchesOf({ slice, variant, event }) {
  return {
    benchmark: "",
    thread: "",
    ...index.slices[slice],
    ...index.variants[variant],
    event: index.events[event].name,
  };
}

/** @param {State} state */
function toFragment(state) {
  const changed = Object.entries(state).filter(([key, value]) => value !== OPENING[/** @type {keyof State} */ (key)]);
  return `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
}

/** Anyone can edit a URL, so a value of the wrong kind counts as missing. */
function fromFragment() {
  const given = new URLSearchParams(location.hash.slice(1));
  const values = Object.entries(OPENING).map(([key, usual]) => {
    const text = given.get(key);
    if (text === null) return [key, usual];
    if (typeof usual === "boolean") return [key, text === "true"];
    if (typeof usual === "number") return [key, /^\d+$/.test(text) ? Number(text) : usual];
    return [key, CHOICES.get(key)?.includes(text) === false ? usual : text];
  });
  const state = /** @type {State} */ (Object.fromEntries(values));
  return viewFor(state) < 0 ? { ...state, ...switchesOf(index.views[0]), zoom: NONE } : state;
}
