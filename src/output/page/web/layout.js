// The frame around the panes: tabs, toggles, the dividers and the theme.

import { NONE } from "./data.js";
import { byId } from "./dom.js";
import { repaintFlame } from "./flame.js";
import { currentState, go } from "./state.js";

/** @import { Scene } from "./state.js" */

/** A divider stays this share of the window away from its edges, and a key moves it by the second. */
const NARROWEST_PANE = 0.12;
const DIVIDER_STEP = 0.03;

const tabs = [...document.querySelectorAll("button[role=tab]")].filter((tab) => tab instanceof HTMLElement);
const tabGroup = (/** @type {HTMLElement} */ tab) => (tab.dataset.group === "graph" ? "graph" : "code");
for (const tab of tabs) tab.addEventListener("click", () => go({ [tabGroup(tab)]: tab.dataset.tab }));

/** @param {"invert" | "hot" | "counts"} name */
export function toggle(name) {
  go({ [name]: !currentState()[name], ...(name === "invert" && { zoom: NONE }) });
}

const TOGGLES = /** @type {const} */ (["invert", "hot", "counts"]);
for (const name of TOGGLES) byId(name).addEventListener("click", () => toggle(name));

export function toggleTheme() {
  const root = document.documentElement;
  const isDark = (root.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.style.colorScheme = isDark ? "light" : "dark";
  repaintFlame();
}
byId("theme").addEventListener("click", toggleTheme);

/**
 * Gives a pane the whole window, or gives that back.
 * @param {Element | null | undefined} pane
 */
export function toggleMaximised(pane) {
  const maximised = document.querySelector(".maximised");
  (maximised ?? pane)?.classList.toggle("maximised");
}
for (const control of document.querySelectorAll(".maximise")) {
  control.addEventListener("click", () => toggleMaximised(control.closest(".pane")));
}

for (const divider of document.querySelectorAll("hr")) {
  const area = divider.parentElement ?? document.body;
  const isUpright = divider.ariaOrientation === "vertical";
  const moveTo = (/** @type {{x: number, y: number}} */ { x, y }, step = 0) => {
    const box = area.getBoundingClientRect();
    const share = step + (isUpright ? (x - box.x) / box.width : (y - box.y) / box.height);
    area.style.setProperty("--split", `${100 * Math.min(Math.max(share, NARROWEST_PANE), 1 - NARROWEST_PANE)}%`);
  };
  divider.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener("pointermove", (event) => divider.hasPointerCapture(event.pointerId) && moveTo(event));
  divider.addEventListener("keydown", ({ key }) => {
    const sign = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
    if (sign) moveTo(divider.getBoundingClientRect(), sign * DIVIDER_STEP);
  });
}

/** @param {Scene} scene */
export function showLayout({ state, view }) {
  for (const tab of tabs) {
    const isChosen = tab.dataset.tab === state[tabGroup(tab)];
    tab.ariaSelected = String(isChosen);
    for (const part of document.querySelectorAll(`[data-panel=${tab.dataset.tab}]`)) {
      part.toggleAttribute("hidden", !isChosen);
    }
  }
  for (const name of TOGGLES) byId(name).ariaPressed = String(state[name]);
  document.body.classList.toggle("counts", state.counts);
  // A column of costs is as wide as the total with its commas.
  document.body.style.setProperty("--digits", String(Math.ceil((String(view.total).length * 7) / 6) + 1));
}
