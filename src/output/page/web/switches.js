// The switches in the top bar. A setting that the page had no room for leads to the nearest one that it has.

import { index, NONE } from "./data.js";
import { byId, element, fill } from "./dom.js";
import { grouped } from "./format.js";
import { currentState, go, switchesOf } from "./state.js";

/** @import { Scene } from "./state.js" */
/** @typedef {ReturnType<typeof switchesOf>} Switches */

/** Where switches have to give way, the later ones here do so first. */
const SWITCHES = /** @type {const} */ (["benchmark", "event", "thread", "mine", "inlined"]);
const offered = index.views.map(switchesOf);

/**
 * @template {keyof Switches} Name
 * @param {Name} name
 * @param {Switches[Name]} value
 */
export function setSwitch(name, value) {
  const state = currentState();
  const distance = (/** @type {Switches} */ view) =>
    SWITCHES.reduce((sum, other) => 2 * sum + Number(other !== name && view[other] !== state[other]), 0);
  const [nearest] = offered.filter((view) => view[name] === value).sort((a, b) => distance(a) - distance(b));
  if (!nearest) return;
  // Another benchmark has other threads, so losing the thread is no news.
  const hasGivenWay = SWITCHES.some((other) => other !== name && other !== "thread" && nearest[other] !== state[other]);
  go({ ...nearest, zoom: NONE });
  byId("notice").textContent = hasGivenWay ? "That setting was left out for size, so other switches changed too." : "";
}

/**
 * Steps to the next event, or back.
 * @param {number} step
 */
export function stepEvent(step) {
  const events = choicesOf("event", offered);
  setSwitch("event", events[(events.indexOf(currentState().event) + step + events.length) % events.length]);
}

/**
 * @param {"event" | "benchmark" | "thread"} name
 * @param {Switches[]} views
 */
function choicesOf(name, views) {
  return [...new Set(views.map((view) => view[name]))];
}

for (const name of /** @type {const} */ (["event", "benchmark", "thread"])) {
  const box = byId(name, HTMLSelectElement);
  box.addEventListener("change", () => setSwitch(name, box.value));
}
for (const name of /** @type {const} */ (["mine", "inlined"])) {
  byId(name).addEventListener("click", () => setSwitch(name, !currentState()[name]));
}

/**
 * @param {"event" | "benchmark" | "thread"} name
 * @param {Switches[]} views
 * @param {(value: string) => string} describe
 */
function showChoices(name, views, describe) {
  const box = byId(name, HTMLSelectElement);
  const values = choicesOf(name, views);
  if (values.length !== box.length || values.some((value, place) => box.options[place].value !== value)) {
    fill(box, ...values.map((value) => Object.assign(element("option", "", describe(value)), { value })));
  }
  box.value = currentState()[name];
  box.hidden = values.length < 2;
}

const EVENT_MEANINGS = new Map(
  Object.entries({
    Ir: "instructions",
    Dr: "data reads",
    Dw: "data writes",
    I1mr: "L1 instruction misses",
    D1mr: "L1 read misses",
    D1mw: "L1 write misses",
    ILmr: "last-level instruction misses",
    DLmr: "last-level read misses",
    DLmw: "last-level write misses",
    Bc: "conditional branches",
    Bcm: "mispredicted conditional branches",
    Bi: "indirect branches",
    Bim: "mispredicted indirect branches",
    L1m: "all L1 misses",
    LLm: "all last-level misses",
    Bm: "all mispredicted branches",
  }),
);

/** @param {Scene} scene */
export function showSwitches({ state, view, setting }) {
  showChoices("event", offered, (name) => (EVENT_MEANINGS.has(name) ? `${name}: ${EVENT_MEANINGS.get(name)}` : name));
  showChoices("benchmark", offered, (name) => name || "All benchmarks");
  const ofBenchmark = offered.filter(({ benchmark }) => benchmark === state.benchmark);
  showChoices("thread", ofBenchmark, (name) => name || "All threads");
  for (const name of /** @type {const} */ (["mine", "inlined"])) {
    byId(name).ariaPressed = String(state[name]);
    byId(name).hidden = offered.every((other) => other[name] === state[name]);
  }
  const compared = view.changes?.total;
  const total = element("b", "", grouped(compared?.new ?? view.total));
  fill(byId("total"), compared && `${grouped(compared.old)} → `, total, ` ${state.event}`);
  byId("total").title = index.events[setting.event].formula ?? "";
  byId("estimate").hidden = !view.isEstimated;
}
