// Paints the frames in sight on a canvas, in the colours of `regrind flame`.

import { entry, NONE } from "./data.js";
import { column } from "./table.js";

/** @import { View } from "./data.js" */
/** @import { FlameLayout } from "./flame-layout.js" */

/**
 * @typedef {object} Picture
 * @property {View} view
 * @property {FlameLayout} layout
 * @property {number} zoom The frame that fills the width.
 * @property {number} cursor
 * @property {number} selected
 * @property {boolean} marksHotPath
 * @property {boolean} showsChanges
 * @property {((id: number) => boolean) | undefined} matches
 */

export const FRAME_HEIGHT = 19;
/** A narrower frame than this many pixels would not show, and one below the second has no room for text. */
const NARROWEST_FRAME = 0.4;
const NARROWEST_LABELLED = 24;
const FRAME_COLOURS = {
  own: [246, 192, 62],
  library: [108, 176, 228],
  system: [178, 180, 184],
  hot: [232, 84, 66],
  match: [206, 130, 240],
  whole: [222, 222, 216],
};

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Picture} picture
 * @param {number} scrollTop
 */
export function paintFlame(canvas, picture, scrollTop) {
  const { layout, view, zoom, cursor, selected } = picture;
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  const context = canvas.getContext("2d");
  if (!context) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  const { color: ink, fontFamily } = getComputedStyle(canvas);
  const shown = layout.extent(zoom);
  const scale = width / shown.width;
  const guesses = column(layout.table, "guess");

  /** @type {[number, number, number, boolean][]} */
  const outlines = [];
  for (let frame = NONE; frame < layout.table.length; frame++) {
    const extent = layout.extent(frame);
    if (extent.width * scale < NARROWEST_FRAME) break;
    const left = Math.max((extent.start - shown.start) * scale, 0);
    const room = Math.min((extent.start + extent.width - shown.start) * scale, width) - left;
    const top = layout.depth(frame) * FRAME_HEIGHT - scrollTop;
    if (room < NARROWEST_FRAME || top <= -FRAME_HEIGHT || top >= height) continue;

    const { label, inlined } = frame === NONE ? { label: "all", inlined: false } : entry(layout.functions[frame], view);
    const colour = frameColour(picture, frame, label);
    context.fillStyle = `rgb(${guesses[frame] && !picture.showsChanges ? colour.map((channel) => (channel + 250) / 2) : colour})`;
    context.fillRect(left, top, room > 3 ? room - 1 : room, FRAME_HEIGHT - 1);
    if (frame !== NONE && layout.functions[frame] === selected) outlines.push([left, top, room, frame === cursor]);
    else if (frame === cursor && frame !== NONE) outlines.push([left, top, room, true]);
    if (room < NARROWEST_LABELLED) continue;
    context.font = `${inlined ? "italic " : ""}12px ${fontFamily}`;
    context.fillStyle = "#16181c";
    context.fillText(fitted(context, label, room - 8), left + 4, top + FRAME_HEIGHT / 2);
  }
  context.strokeStyle = ink;
  for (const [left, top, room, isCursor] of outlines) {
    context.lineWidth = isCursor ? 2.5 : room > 4 ? 1.5 : 0.5;
    context.strokeRect(left + 0.5, top, Math.max(room - 2, 0), FRAME_HEIGHT - 1);
  }
}

/**
 * The same label always gets the same shade, which tells neighbours apart.
 * @param {Picture} picture
 * @param {number} frame
 * @param {string} label
 */
function frameColour({ layout, view, matches, marksHotPath, showsChanges }, frame, label) {
  if (frame === NONE) return FRAME_COLOURS.whole;
  const id = layout.functions[frame];
  if (matches?.(id)) return FRAME_COLOURS.match;
  if (showsChanges) return changeColour(column(layout.table, "heat")[frame] / 100);
  const isHot = marksHotPath && column(layout.table, "hot")[frame];
  const lighter = (label.length * 7 + label.charCodeAt(label.length >> 1) * 13 || 0) % (isHot ? 14 : 26);
  return FRAME_COLOURS[isHot ? "hot" : entry(id, view).origin].map((channel) => Math.min(channel + lighter, 255));
}

/**
 * From the deepest blue at -1, through a light grey, to the deepest red at 1.
 * @param {number} heat
 */
function changeColour(heat) {
  const pale = 228 - 178 * Math.abs(heat);
  if (heat === 0) return [pale, pale, pale];
  return heat > 0 ? [255, pale, pale] : [pale, pale / 2 + 114, 255];
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} label
 * @param {number} room
 */
function fitted(context, label, room) {
  const { width } = context.measureText(label);
  return width <= room ? label : `${label.slice(0, Math.max(Math.floor((label.length * room) / width) - 2, 1))}…`;
}
