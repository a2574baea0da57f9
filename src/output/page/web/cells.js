// The cells that several lists share.

import { entry, pathName } from "./data.js";
import { element, titled } from "./dom.js";
import { baseName, compact, grouped, percent, share } from "./format.js";

/** @import { Cost } from "./format.js" */

/**
 * A cost with its share of the total. The style shows the one, the other or both, as room allows. Zero is blank.
 * @param {string} className
 * @param {Cost} cost
 * @param {Cost} total
 * @param {number | boolean} [isEstimate]
 */
export function costCell(className, cost, total, isEstimate) {
  const cell = element("span", `cost ${className}`);
  if (cost === 0) return cell;
  const mark = isEstimate ? "~" : "";
  cell.append(element("span", "count", mark + grouped(cost)), element("span", "share", mark + percent(cost, total)));
  cell.style.setProperty("--share", String(Math.min(Math.abs(share(cost, total)), 1)));
  return titled(cell, `${grouped(cost)} (${percent(cost, total)})${isEstimate ? ", an estimate" : ""}`);
}

/** @param {Cost} calls */
export function callsCell(calls) {
  return calls === 0 ? element("span", "calls") : titled(element("span", "calls", compact(calls)), grouped(calls));
}

/**
 * A function's short label, behind a mark in the colour of its origin, and then where it is.
 * @param {number} id
 */
export function nameCell(id) {
  const { name, label, origin, inlined, file, object } = entry(id);
  const place = [file, object].map(pathName).find((path) => path !== "???" && path !== "");
  const cell = element(
    "span",
    `name ${origin}`,
    element("span", inlined ? "label inlined" : "label", label),
    element("span", "place", baseName(place ?? "")),
  );
  return titled(cell, name);
}

/**
 * A column's title.
 * @param {string} className
 * @param {string} text
 */
export function headCell(className, text) {
  const cell = element("span", className, text);
  cell.role = "columnheader";
  return cell;
}
