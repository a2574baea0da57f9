// The heading that names the selected function, with its figures in full.

import { entry, isFunction, NONE, pathName } from "./data.js";
import { byId, element, fill, titled } from "./dom.js";
import { baseName, grouped, percent } from "./format.js";
import { column, rowsWhere } from "./table.js";

/** @import { View } from "./data.js" */
/** @import { Cost } from "./format.js" */
/** @import { Scene } from "./state.js" */

/**
 * The function to show while none is selected: the user's own with the highest self cost, or else anyone's.
 * @param {View} view
 */
export function mostTelling(view) {
  const ids = column(view.functions, "function");
  const costs = column(view.functions, "self").map(Number);
  const places = ids.map((_, place) => place);
  const own = places.filter((place) => costs[place] > 0 && entry(ids[place]).origin === "own");
  return (
    ids[
      (own.length > 0 ? own : places).reduce((best, place) => (costs[place] > costs[best] ? place : best), own[0] ?? 0)
    ] ?? NONE
  );
}

/**
 * Why a view has no row for a function.
 * @param {Scene} scene
 */
export function whyAbsent({ state, view, selected }) {
  if (!isFunction(selected)) return "No function is selected.";
  const { origin, inlined } = entry(selected);
  if (inlined && !state.inlined) return "Its cost counts under the function that it was inlined into.";
  if (origin !== "own" && state.mine) return "Its cost counts under your own code that called it.";
  return view.functions.omitted > 0
    ? "It did not run here, or was left out for size."
    : "It has no cost in this selection.";
}

/** @param {Scene} scene */
export function showSelection(scene) {
  const { view, selected } = scene;
  const { name, origin, inlined, file, object } = entry(selected);
  const [row] = rowsWhere(view.functions, "function", selected);
  const fact = (/** @type {string} */ title, /** @type {string} */ value, rest = "") =>
    element("span", `fact ${title.toLowerCase()}`, `${title} `, element("b", "", value), rest);
  const cost = (/** @type {string} */ title, /** @type {Cost} */ value, mark = "") =>
    fact(title, mark + grouped(value), ` ${percent(value, view.total)}`);
  const figures = row && [
    cost("Self", row.self),
    cost("Inclusive", row.inclusive, row.estimated ? "~" : ""),
    inlined ? element("span", "fact", "inlined") : fact("Calls", grouped(row.calls)),
  ];
  const paths = [file, object].map(pathName).filter((path) => path && path !== "???");
  fill(
    byId("selection"),
    isFunction(selected) &&
      titled(element("h2", `name ${origin}`, element("span", inlined ? "inlined" : "", name)), name),
    element(
      "p",
      "",
      ...(figures ?? [element("span", "fact", whyAbsent(scene))]),
      titled(element("span", "place", paths.map(baseName).join(" in ")), paths.join("\n")),
    ),
  );
}
