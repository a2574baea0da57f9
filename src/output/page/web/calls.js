// The selected function's callers and callees, as lists.

import { callsCell, costCell, headCell, nameCell } from "./cells.js";
import { entry } from "./data.js";
import { changeDetector, element } from "./dom.js";
import { grouped } from "./format.js";
import { List } from "./list.js";
import { select } from "./state.js";
import { column, rowsWhere } from "./table.js";

/** @import { EdgeRow, View } from "./data.js" */
/** @import { Scene } from "./state.js" */

/** @typedef {{edge: EdgeRow, view: View}} Call */

/** @type {List<Call>} */
const callerList = new List("callers", ({ edge, view }) => selectCaller(edge, view));
/** @type {List<Call>} */
const calleeList = new List("callees", ({ edge }) => select(edge.callee));
const areCallsStale = changeDetector();

/**
 * Goes to the line from which the caller made its most costly calls.
 * @param {EdgeRow} edge
 * @param {View} view
 */
export function selectCaller({ caller, callee }, view) {
  const lines = rowsWhere(view.lines, "callee", callee).filter((line) => line.function === caller);
  const [site] = lines.sort((a, b) => Number(b.cost) - Number(a.cost));
  select(caller, site && { file: site.path, line: site.line });
}

/** @param {Scene} scene */
export function showCalls({ view, selected }) {
  if (!areCallsStale(view, selected)) return;
  const most = grouped(column(view.edges, "cost").at(-1) ?? 0);
  const omitted = view.edges.omitted > 0 && `Calls that cost at most ${most} were left out for size.`;
  for (const [list, title, own, other] of /** @type {const} */ ([
    [callerList, "Callers", "callee", "caller"],
    [calleeList, "Callees", "caller", "callee"],
  ])) {
    const calls = rowsWhere(view.edges, own, selected).map((edge) => ({ edge, view }));
    const head = [headCell("name", title), headCell("cost", "Cost"), headCell("calls", "Calls")];
    const draw = (/** @type {Call} */ { edge }) => {
      const count = entry(edge.callee).inlined ? element("span", "calls inlined", "inlined") : callsCell(edge.calls);
      return element(
        "div",
        "",
        nameCell(edge[other]),
        costCell("inclusive", edge.cost, view.total, edge.estimated),
        count,
      );
    };
    list.show(head, calls, draw, omitted || (calls.length > 0 ? "" : "None."));
  }
}
