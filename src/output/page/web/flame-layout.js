// Places the frames of a flamegraph. The widest child comes first, so the hot path runs down the left edge.

import { NONE } from "./data.js";
import { column } from "./table.js";

/** @import { FrameRow } from "./data.js" */
/** @import { Table } from "./table.js" */

/** A frame with this share of the total looks as wide as the whole. */
const TRUNK_SHARE = 0.95;

/** Positions are in units of cost. The frame `NONE` is the whole, and has depth 0. */
export class FlameLayout {
  /**
   * @param {Table<FrameRow>} table
   * @param {number} total
   */
  constructor(table, total) {
    this.table = table;
    this.total = total;
    this.functions = column(table, "function");
    this.widths = column(table, "cost").map(Number);
    this.parents = column(table, "toParent").map((distance, frame) => frame - distance);
    this.starts = new Float64Array(table.length);
    this.depths = new Uint16Array(table.length);
    this.deepest = 0;
    // Where the next child of each frame starts. The whole has the first place.
    const free = new Float64Array(table.length + 1);
    this.parents.forEach((parent, frame) => {
      this.starts[frame] = free[frame + 1] = free[parent + 1];
      free[parent + 1] += this.widths[frame];
      this.depths[frame] = this.depth(parent) + 1;
      this.deepest = Math.max(this.deepest, this.depths[frame]);
    });
  }

  /** @param {number} frame */
  depth(frame) {
    return this.depths[frame] ?? 0;
  }

  /** How deep the frames go that have nearly all of the cost, and so tell nothing. */
  trunkDepth() {
    return this.depth(this.widths.findLastIndex((width) => width >= TRUNK_SHARE * this.total));
  }

  /** @param {number} frame */
  extent(frame) {
    return { start: this.starts[frame] ?? 0, width: this.widths[frame] ?? this.total };
  }

  /**
   * The frame at a position, if there is one.
   * @param {number} position
   * @param {number} depth
   */
  frameAt(position, depth) {
    if (depth === 0) return NONE;
    const holds = (/** @type {number} */ start, /** @type {number} */ frame) =>
      this.depths[frame] === depth && start <= position && position < start + this.widths[frame];
    const frame = this.starts.findIndex(holds);
    return frame < 0 ? undefined : frame;
  }

  /**
   * The frame that an arrow key leads to, if there is one.
   * @param {number} frame
   * @param {string} key
   */
  neighbour(frame, key) {
    const parent = this.parents[frame];
    if (key === "ArrowUp") return parent;
    let found = -1;
    if (key === "ArrowDown") found = this.parents.indexOf(frame);
    if (key === "ArrowRight") found = this.parents.indexOf(parent, frame + 1);
    if (key === "ArrowLeft" && frame > 0) found = this.parents.lastIndexOf(parent, frame - 1);
    return found < 0 ? undefined : found;
  }

  /**
   * Whether the frame is `outer`, or lies below it.
   * @param {number} frame
   * @param {number} outer
   */
  isWithin(frame, outer) {
    let above = frame;
    while (above > outer) above = this.parents[above];
    return above === outer;
  }
}
