// The flamegraph's pane: zooming, pointing and the keys.

import { entry, index, isFunction, NONE } from "./data.js";
import { byId, changeDetector, element, fill, prose, titled } from "./dom.js";
import { FlameLayout } from "./flame-layout.js";
import { FRAME_HEIGHT, paintFlame } from "./flame-paint.js";
import { grouped, percent, signed } from "./format.js";
import { matcher } from "./search.js";
import { go, select } from "./state.js";
import { rowAt } from "./table.js";

/** @import { Flame } from "./data.js" */
/** @import { Picture } from "./flame-paint.js" */
/** @import { Scene } from "./state.js" */

/** A flamegraph opens with this many of the frames that lead to its first fork. */
const TRUNK_ROWS = 3;

const flameHost = byId("flame");
const flameCanvas = byId("flame-canvas", HTMLCanvasElement);
const flameTip = byId("flame-tip");
const isLayoutStale = changeDetector();
const isStartStale = changeDetector();
const isScrollStale = changeDetector();
/** @type {Picture | undefined} */
let flamePicture;

/** @param {Scene} scene */
export function showFlame({ state, view, selected }) {
  const { flame } = view;
  const table = state.invert ? flame.inverted : flame.frames;
  const kept = isLayoutStale(table) ? undefined : flamePicture;
  const layout = kept?.layout ?? new FlameLayout(table, Number(flame.total));
  const zoom = state.zoom < table.length ? state.zoom : NONE;
  let cursor = kept?.cursor ?? NONE;
  // A function that another pane selects is found at its widest frame in sight.
  if (kept?.selected !== selected && layout.functions[cursor] !== selected) {
    cursor = layout.functions.findIndex((id, frame) => id === selected && layout.isWithin(frame, zoom));
  }
  const matches = state.search.trim() ? matcher(state.search, view) : undefined;
  const showsChanges = index.isComparison && !state.invert;
  flamePicture = { view, layout, zoom, cursor, selected, marksHotPath: state.hot, showsChanges, matches };

  byId("flame-depth").style.height = `${(layout.deepest + 1) * FRAME_HEIGHT}px`;
  byId("unzoom").hidden = zoom === NONE;
  byId("legend").hidden = byId("hot").hidden = showsChanges;
  byId("change-legend").hidden = !showsChanges;
  // A hidden pane cannot scroll, so this is done again when it is shown.
  const isShown = flameHost.clientHeight > 0;
  if (isStartStale(layout, isShown)) flameHost.scrollTop = (layout.trunkDepth() - TRUNK_ROWS) * FRAME_HEIGHT;
  if (isScrollStale(layout, selected, isShown) && state.function !== NONE) revealFrame(layout, cursor);
  fill(byId("flame-note"), ...flameNotes(flame, table.omitted, showsChanges));
  repaintFlame();
}

export function repaintFlame() {
  flameCanvas.style.height = `${flameHost.clientHeight}px`;
  if (flamePicture && flameHost.clientWidth > 0) paintFlame(flameCanvas, flamePicture, flameHost.scrollTop);
}

/**
 * @param {Flame} flame
 * @param {number} omitted
 * @param {boolean} showsChanges
 */
function flameNotes({ total, certain, hasNegativeCosts }, omitted, showsChanges) {
  const exact = " `regrind record --for stacks` gives exact ones while inlined functions are switched off.";
  const advice = index.isFromCallgrind ? exact : "";
  const notes = [
    total === 0 && "There is no cost to draw.",
    certain &&
      `${showsChanges ? "Some" : "Pale"} frames are estimates; ${certain} of the cost is on certain stacks.${advice}`,
    hasNegativeCosts && "Negative costs are left out.",
    omitted > 0 && "The narrowest frames were left out for size.",
  ];
  const text = notes.filter(Boolean).join(" ");
  return [titled(prose(text), text)];
}

/**
 * @param {FlameLayout} layout
 * @param {number} frame
 */
function revealFrame(layout, frame) {
  if (frame === NONE) return;
  const top = layout.depth(frame) * FRAME_HEIGHT - flameHost.scrollTop;
  if (top >= 0 && top <= flameHost.clientHeight - FRAME_HEIGHT) return;
  flameHost.scrollTop = (layout.depth(frame) - Math.floor(flameHost.clientHeight / FRAME_HEIGHT / 2)) * FRAME_HEIGHT;
}

/** @param {MouseEvent} event */
function frameUnder({ offsetX, offsetY }) {
  if (!flamePicture) return undefined;
  const { start, width } = flamePicture.layout.extent(flamePicture.zoom);
  const depth = Math.floor((offsetY + flameHost.scrollTop) / FRAME_HEIGHT);
  return flamePicture.layout.frameAt(start + (width * offsetX) / flameCanvas.clientWidth, depth);
}

/**
 * @param {number | undefined} frame
 * @param {string} [passing]
 */
function pointAtFrame(frame, passing) {
  if (!flamePicture || frame === undefined) return;
  const { layout, zoom } = flamePicture;
  flamePicture.cursor = frame;
  revealFrame(layout, frame);
  // The keys can leave the zoomed frame sideways, and then the zoom has to follow.
  const isInSight = layout.isWithin(frame, zoom) || layout.isWithin(zoom, frame);
  const changes = isInSight ? {} : { zoom: frame };
  if (isFunction(layout.functions[frame])) select(layout.functions[frame], changes, passing);
  else go(changes, passing);
}

/**
 * @param {number | undefined} frame
 * @param {number} x
 * @param {number} y
 */
function showFrameTip(frame, x, y) {
  flameTip.hidden = frame === undefined;
  if (!flamePicture || frame === undefined) return;
  const { layout, view } = flamePicture;
  const { cost = view.flame.total, guess, change } = rowAt(layout.table, frame);
  const { name, inlined } = frame === NONE ? { name: "all", inlined: false } : entry(layout.functions[frame], view);
  const remarks = [
    percent(cost, view.flame.total),
    change && `self ${signed(change)}`,
    inlined && "inlined",
    guess && "an estimate",
  ].filter(Boolean);
  const figures = element("p", "", element("b", "", grouped(cost)), ` · ${remarks.join(" · ")}`);
  fill(flameTip, element("p", "full-name", name), figures);
  flameTip.style.left = `${Math.max(Math.min(x + 12, innerWidth - flameTip.offsetWidth - 8), 0)}px`;
  flameTip.style.top = `${Math.min(y + 16, innerHeight - flameTip.offsetHeight - 8)}px`;
}

function hideFrameTip() {
  flameTip.hidden = true;
}

flameHost.tabIndex = 0;
flameCanvas.addEventListener("mousemove", (event) => showFrameTip(frameUnder(event), event.clientX, event.clientY));
flameCanvas.addEventListener("mouseleave", hideFrameTip);
flameCanvas.addEventListener("click", (event) => pointAtFrame(frameUnder(event)));
flameCanvas.addEventListener("dblclick", (event) => go({ zoom: frameUnder(event) ?? NONE }));
flameHost.addEventListener("blur", hideFrameTip);
flameHost.addEventListener("scroll", repaintFlame);
flameHost.addEventListener("keydown", (event) => {
  if (!flamePicture || event.altKey || event.ctrlKey || event.metaKey) return;
  const { layout, cursor } = flamePicture;
  if (event.key === "Enter") go({ zoom: cursor });
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const frame = layout.neighbour(cursor, event.key) ?? cursor;
  pointAtFrame(frame, "flame");
  const box = flameCanvas.getBoundingClientRect();
  const shown = layout.extent(flamePicture.zoom);
  const x = box.left + box.width * Math.max((layout.extent(frame).start - shown.start) / shown.width, 0);
  showFrameTip(frame, x, box.top + (layout.depth(frame) + 0.5) * FRAME_HEIGHT - flameHost.scrollTop);
});
byId("unzoom").addEventListener("click", () => go({ zoom: NONE }));
new ResizeObserver(repaintFlame).observe(flameHost);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaintFlame);
