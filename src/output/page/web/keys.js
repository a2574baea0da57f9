// The keys that work anywhere. page.html lists them for the user.

import { toggleHelp } from "./about.js";
import { index, NONE } from "./data.js";
import { byId } from "./dom.js";
import { toggle, toggleMaximised, toggleTheme } from "./layout.js";
import { nextCostlyLine } from "./source.js";
import { currentState, go } from "./state.js";
import { setSwitch, stepEvent } from "./switches.js";

/** @import { State } from "./state.js" */

/** The pane that gets the focus once it is shown. */
let wantedFocus = "";

/**
 * @param {string} id
 * @param {Partial<State>} [changes]
 */
function focusPane(id, changes = {}) {
  wantedFocus = id;
  if (!byId(id).closest(".maximised")) toggleMaximised(null);
  go(changes);
}

export function showFocus() {
  // The call graph is made of buttons, and its first is the selected function.
  if (wantedFocus === "call-graph") byId(wantedFocus).querySelector("button")?.focus();
  else if (wantedFocus) byId(wantedFocus).focus();
  wantedFocus = "";
}

/** Undoes one thing at a time. */
function backOut() {
  const { search, zoom } = currentState();
  if (document.querySelector(".maximised")) toggleMaximised(null);
  else if (document.activeElement === byId("search")) focusPane("functions", { search: "" });
  else if (zoom !== NONE) go({ zoom: NONE });
  else if (search) go({ search: "" });
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  "?": toggleHelp,
  "/": () => focusPane("search"),
  0: () => index.isComparison && focusPane("causes", { graph: "causes" }),
  1: () => focusPane("functions"),
  2: () => focusPane("callers"),
  3: () => focusPane("callees"),
  4: () => focusPane("flame", { graph: "flame" }),
  5: () => focusPane("call-graph", { graph: "calls" }),
  6: () => focusPane("source", { code: "source" }),
  7: () => focusPane("instructions", { code: "instructions" }),
  ".": () => (currentState().code === "source" ? nextCostlyLine() : focusPane("source", { code: "source" })),
  e: () => stepEvent(1),
  E: () => stepEvent(-1),
  m: () => setSwitch("mine", !currentState().mine),
  n: () => setSwitch("inlined", !currentState().inlined),
  i: () => toggle("invert"),
  h: () => toggle("hot"),
  "%": () => toggle("counts"),
  f: () => toggleMaximised(document.activeElement?.closest(".pane")),
  t: toggleTheme,
  Backspace: () => history.back(),
  Escape: backOut,
};

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.key !== "Escape";
  const isInHelp = document.querySelector("dialog[open]") && event.key !== "?";
  const action = KEYS[event.key];
  if (!action || isTyping || isInHelp || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});
