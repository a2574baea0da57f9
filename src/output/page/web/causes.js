// The pane of a comparison: the causes of the change, and below them every function that changed.

import { headCell } from "./cells.js";
import { entry, index, isFunction, NONE, pathName } from "./data.js";
import { byId, changeDetector, element, titled } from "./dom.js";
import { counted, grouped, share, signed } from "./format.js";
import { List } from "./list.js";
import { select } from "./state.js";
import { column, rowsWhere } from "./table.js";

/** @import { Cause, Changed, Changes, Delta, View } from "./data.js" */
/** @import { Cost } from "./format.js" */
/** @import { Scene } from "./state.js" */

/** @typedef {{view: View, cause: Cause} | {changed: Changed} | "rest" | "heading"} ChangeItem */

/** @type {List<ChangeItem>} */
const causeList = new List("causes", followChange, (item) => followChange(item, "causes"));
const areCausesStale = changeDetector();
byId("causes-tab").hidden = !index.isComparison;

/**
 * The function and the line that a cause names, if the view has them.
 * @param {Cause} cause
 * @param {View} view
 */
export function placeOfCause({ name, label, file, line }, view) {
  const lines = rowsWhere(view.lines, "line", line ?? NONE).filter((row) => pathName(row.path) === file);
  const row = lines.find((row) => entry(row.function).label === label) ?? lines[0];
  if (row) return { function: row.function, file: row.path, line: row.line };
  const ids = column(view.functions, "function");
  const id = ids.find((id) => entry(id).name === name) ?? ids.find((id) => entry(id).label === label);
  return id === undefined ? undefined : { function: id };
}

/**
 * @param {ChangeItem} item
 * @param {string} [passing]
 */
function followChange(item, passing) {
  if (typeof item === "string") return;
  const place = "cause" in item ? placeOfCause(item.cause, item.view) : { function: item.changed.function };
  if (place && isFunction(place.function)) select(place.function, place, passing);
}

/** @param {Scene} scene */
export function showCauses({ state, view }) {
  const { changes } = view;
  if (!changes || !areCausesStale(view)) return;
  const { total, causes, functions, omitted } = changes;
  /** @type {ChangeItem[]} */
  const items = [...causes.map((cause) => ({ view, cause })), "rest"];
  if (functions.length > 0) items.push("heading", ...functions.map((changed) => ({ changed })));
  const head = [...changeCells(total.change, total.old), headCell("name", "in all. The causes are:")];
  const note = omitted > 0 ? `${counted(omitted, "smaller change")} were left out for size.` : "";
  causeList.show(head, items, (item) => changeRow(item, changes), note);
  if (state.function === NONE && causes.length > 0) causeList.point(0);
}

/**
 * A change, and its share of the old total.
 * @param {Cost} change
 * @param {Cost} old
 */
function changeCells(change, old) {
  const growth = `${Number(change) > 0 ? "+" : ""}${(100 * share(change, Math.abs(Number(old)))).toFixed(2)}%`;
  return [
    element("span", `change ${trend(change)}`, signed(change)),
    element("span", `growth ${trend(change)}`, old !== 0 && growth),
  ];
}

/** @param {Cost} change */
function trend(change) {
  return change === 0 ? "place" : Number(change) > 0 ? "dearer" : "cheaper";
}

/**
 * @param {ChangeItem} item
 * @param {Changes} changes
 */
function changeRow(item, { total, rest }) {
  if (item === "rest")
    return element("div", "rest", element("span", "change"), element("span", "growth"), element("span", "name", rest));
  if (item === "heading") {
    const titles = ["Self", "Inclusive", "Calls"].map((title) => element("span", "change", title));
    return element("div", "heading", ...titles, element("span", "name", "Functions that changed"));
  }
  if ("cause" in item) {
    const { name, label, place, change, reason, isEdited } = item.cause;
    const where = element("span", "place", place, isEdited && " (edited)");
    const cells = [
      titled(element("span", "name", label, where), name),
      titled(element("span", "reason", reason), reason),
    ];
    return element("div", "cause", ...changeCells(change, total.old), ...cells);
  }
  const { name, label, own, inclusive, calls } = item.changed;
  const cell = (/** @type {Delta} */ delta) =>
    titled(
      element("span", `change ${trend(delta.change)}`, signed(delta.change)),
      `${grouped(delta.old)} → ${grouped(delta.new)}`,
    );
  const remark = item.changed.function === NONE ? "gone" : inclusive.old === 0 && "new";
  const named = titled(element("span", "name", label, element("span", "place", remark)), name);
  return element("div", "changed", cell(own), cell(inclusive), cell(calls), named);
}
