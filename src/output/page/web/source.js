// The selected function's source, with the cost of each line and of each call.

import { costCell, headCell, nameCell } from "./cells.js";
import { entry, excerpts, index, NONE, pathName, sourceLine } from "./data.js";
import { button, changeDetector, element, prose, titled } from "./dom.js";
import { grouped } from "./format.js";
import { List } from "./list.js";
import { whyAbsent } from "./selection.js";
import { select } from "./state.js";
import { highlighted } from "./syntax.js";
import { rowsWhere } from "./table.js";

/** @import { LineRow, View } from "./data.js" */
/** @import { Scene } from "./state.js" */

/**
 * @typedef {{kind: "line", owner: number, path: number, line: number, costs?: LineRow}} SourceLine
 * @typedef {SourceLine | {kind: "file", path: number} | {kind: "gap"} | {kind: "call", call: LineRow}} SourceItem
 */

/** Lines shown around each that has a cost. A shorter gap than the second is shown whole, where it is embedded. */
const SOURCE_CONTEXT = 3;
const SHORTEST_GAP = 20;

/** @type {("cost" | "called" | "inlined")[]} */
const ALL_COSTS = ["cost", "called", "inlined"];

const WHY_NO_TEXT = {
  missing: "not in the project's folder; `-I DIR` or `--remap OLD=NEW` says where it is",
  noRoom: "its text was left out for size",
  withheld: "written with `--no-source`",
  foreign: "only your own source is embedded",
};

/** @type {List<SourceItem>} */
const sourceList = new List(
  "source",
  (item) => (item.kind === "call" ? select(item.call.callee) : selectLine(item)),
  (item) => selectLine(item, "source"),
);
const isSourceStale = changeDetector();
const isLineStale = changeDetector();
const hasColumnChanged = changeDetector();

/**
 * @param {SourceItem} item
 * @param {string} [passing]
 */
function selectLine(item, passing) {
  if (item.kind === "line") select(item.owner, { file: item.path, line: item.line }, passing);
}

/**
 * Goes from line to line in the order of a column's costs, or of each line's highest.
 * @param {("cost" | "called" | "inlined")[]} columns
 */
export function nextCostlyLine(columns = ALL_COSTS) {
  const lines = byCost(
    sourceList.items.filter((item) => item.kind === "line"),
    columns,
  );
  // Another column starts again from its most costly line.
  const isRestart = hasColumnChanged(String(columns)) && columns !== ALL_COSTS;
  const place = isRestart ? -1 : lines.indexOf(/** @type {SourceLine} */ (sourceList.items[sourceList.cursor]));
  if (lines.length > 0) selectLine(lines[(place + 1) % lines.length], "source");
}

/**
 * The lines that have a cost in the columns, the most costly first.
 * @param {SourceLine[]} lines
 * @param {("cost" | "called" | "inlined")[]} columns
 */
function byCost(lines, columns) {
  const weight = (/** @type {SourceLine} */ { costs }) =>
    Math.max(...columns.map((name) => Number(costs?.[name] ?? 0)));
  return lines.filter((line) => line.line > 0 && weight(line) > 0).sort((a, b) => weight(b) - weight(a));
}

/**
 * @param {string} title
 * @param {"cost" | "called" | "inlined"} name
 */
function costlierButton(title, name) {
  return titled(
    button("cost", () => nextCostlyLine([name]), title),
    "Go to the most costly line, and then to the next",
  );
}

/** @param {Scene} scene */
export function showSource(scene) {
  const { state, view, selected } = scene;
  if (isSourceStale(view, selected)) {
    const rows = rowsWhere(view.lines, "function", selected);
    const hasInlined = rows.some((row) => row.inlined !== 0);
    const head = [
      costlierButton("Self", "cost"),
      costlierButton("Calls", "called"),
      hasInlined && costlierButton("Inlined", "inlined"),
    ];
    const draw = (/** @type {SourceItem} */ item) => sourceRow(item, view, hasInlined);
    if (rows.length > 0) sourceList.show([...head, headCell("number", "Line")], sourceItems(rows, selected), draw, "");
    else sourceList.show([], [], draw, whyNoLines(scene));
  }
  if (!isLineStale(view, selected, state.file, state.line)) return;
  const lines = sourceList.items.filter((item) => item.kind === "line");
  const chosen = lines.find(({ path, line }) => path === state.file && line === state.line) ?? costliestLine(lines);
  sourceList.point(chosen ? sourceList.items.indexOf(chosen) : -1);
}

/**
 * The line to open on: the most costly in the first file.
 * @param {SourceLine[]} lines
 */
function costliestLine(lines) {
  return (
    byCost(
      lines.filter(({ path }) => path === lines[0].path),
      ALL_COSTS,
    )[0] ?? lines[0]
  );
}

/** @param {Scene} scene */
function whyNoLines(scene) {
  const [row] = rowsWhere(scene.view.functions, "function", scene.selected);
  if (!row) return whyAbsent(scene);
  if (row.hasLines)
    return "The lines of this function were left out for size. `regrind annotate --focus NAME` shows them.";
  if (!index.isFromCallgrind) return "The profile has no lines for this function.";
  return "This function has no line numbers. Compile it with `-g`, or with `debug = true` in cargo, and record it again.";
}

/**
 * The files with text come first, and among them the function's own.
 * @param {LineRow[]} rows
 * @param {number} owner
 */
function sourceItems(rows, owner) {
  const rank = (/** @type {number} */ path) =>
    2 * Number(excerpts[path]?.state !== "embedded") + Number(path !== entry(owner).file);
  const files = [...Map.groupBy(rows, (row) => row.path)].sort(([a], [b]) => rank(a) - rank(b));
  return files.flatMap(([path, inFile]) => fileItems(path, inFile, owner));
}

/**
 * @param {number} path
 * @param {LineRow[]} rows
 * @param {number} owner
 */
function fileItems(path, rows, owner) {
  /** @type {SourceItem[]} */
  const items = [{ kind: "file", path }];
  let last = 0;
  const add = (/** @type {number} */ line, /** @type {LineRow | undefined} */ costs) => {
    if (last > 0 && line > last + 1 && excerpts[path]?.state === "embedded") items.push({ kind: "gap" });
    items.push({ kind: "line", owner, path, line, costs });
    last = line;
  };
  const addText = (/** @type {number} */ from, /** @type {number} */ to) => {
    for (let line = Math.max(from, last + 1); line <= to; line++) {
      if (sourceLine(path, line) !== undefined) add(line, undefined);
    }
  };
  for (const row of rows) {
    if (row.callee !== NONE) {
      items.push({ kind: "call", call: row });
      continue;
    }
    if (last > 0) addText(last + 1, row.line - last <= SHORTEST_GAP ? row.line - 1 : last + SOURCE_CONTEXT);
    addText(row.line - SOURCE_CONTEXT, row.line - 1);
    add(row.line, row);
  }
  if (last > 0) addText(last + 1, last + SOURCE_CONTEXT);
  return items;
}

/**
 * @param {SourceItem} item
 * @param {View} view
 * @param {boolean} hasInlined
 */
function sourceRow(item, { total }, hasInlined) {
  const cells = (/** @type {Partial<LineRow>} */ { cost = 0, called = 0, inlined = 0, estimated = 0 }) => [
    costCell("self", cost, total),
    costCell("called", called, total, estimated),
    hasInlined && costCell("inlined-cost", inlined, total),
  ];
  switch (item.kind) {
    case "file":
      return fileHeading(item.path);
    case "gap":
      return element("div", "gap", ...cells({}), element("span", "number", "⋯"));
    case "line": {
      const text =
        item.line === 0
          ? element("span", "text place", "no line information")
          : highlighted(sourceLine(item.path, item.line) ?? "");
      return element(
        "div",
        "line",
        ...cells(item.costs ?? {}),
        element("span", "number", item.line > 0 && String(item.line)),
        text,
      );
    }
    case "call": {
      const { callee, calls, cost, estimated, path, line } = item.call;
      const isInlined = entry(callee).inlined;
      const indent = element("span", "text", /^ */.exec(sourceLine(path, line) ?? "")?.[0]);
      const times = element("span", "times", isInlined ? "inlined" : `${grouped(calls)}×`);
      const figures = cells(isInlined ? { inlined: cost } : { called: cost, estimated });
      return element("div", "call", ...figures, element("span", "number"), indent, nameCell(callee), times);
    }
  }
}

/** @param {number} path */
function fileHeading(path) {
  const excerpt = excerpts[path];
  const stale = "changed after the recording; its lines keep their old numbers, and edited ones are blank";
  const remark = excerpt?.state === "embedded" ? excerpt.stale && stale : WHY_NO_TEXT[excerpt?.state ?? "foreign"];
  return element(
    "div",
    "file",
    element("span", "path", pathName(path)),
    remark && element("span", "place", prose(remark)),
  );
}
