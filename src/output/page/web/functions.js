// The table of functions.

import { callsCell, costCell, nameCell } from "./cells.js";
import { entry, ORIGINS, pathName } from "./data.js";
import { button, byId, changeDetector, element, titled } from "./dom.js";
import { baseName, counted, grouped } from "./format.js";
import { List } from "./list.js";
import { matcher } from "./search.js";
import { currentState, go, select } from "./state.js";
import { allRows, column, rowAt } from "./table.js";

/** @import { GroupRow, View } from "./data.js" */
/** @import { Cost } from "./format.js" */
/** @import { Scene, State } from "./state.js" */

/**
 * @typedef {{place: number, self: Cost}} Member A row of the view's functions, and its self cost in its group.
 * @typedef {{key: string, name: string, row: GroupRow, isOpen: boolean}} Group
 */

const SORTS = { name: "Function", self: "Self", inclusive: "Inclusive", calls: "Calls" };
const ORIGIN_NAMES = ["Own code", "Libraries", "System"];

const searchBox = byId("search", HTMLInputElement);
const groupBox = byId("group", HTMLSelectElement);
const areRowsStale = changeDetector();
const isOrderStale = changeDetector();
const isCursorStale = changeDetector();
const isToggleStale = changeDetector();
/** The groups that the user has opened or closed. @type {Map<string, boolean>} */
const toggledGroups = new Map();
let toggles = 0;
/** @type {number[]} */
let functionIds = [];
/** @type {Member[]} */
let sortedMembers = [];

/** @type {List<Member | Group>} */
const functionList = new List(
  "functions",
  (item) => ("place" in item ? select(functionIds[item.place]) : toggleGroup(item)),
  (item) => "place" in item && select(functionIds[item.place], {}, "functions"),
);

searchBox.addEventListener("input", () => go({ search: searchBox.value }, "search"));
searchBox.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  const first = functionList.items.find((item) => "place" in item);
  if (first) select(functionIds[first.place]);
  byId("functions").focus();
});
groupBox.addEventListener("change", () => go({ group: groupBox.value }));

/** @param {Group} group */
function toggleGroup(group) {
  toggledGroups.set(group.key, !group.isOpen);
  toggles++;
  go({});
}

/** @param {Scene} scene */
export function showFunctions({ state, view, selected }) {
  if (searchBox.value !== state.search) searchBox.value = state.search;
  groupBox.value = state.group;
  functionIds = column(view.functions, "function");
  if (isOrderStale(view, state.sort, state.reverse)) sortedMembers = sortFunctions(view, state);
  const isRedrawn = areRowsStale(sortedMembers, state.search, state.group);
  const isToggled = isToggleStale(toggles);
  if (isRedrawn || isToggled) {
    const matches = matcher(state.search, view);
    const members = sortedMembers.filter(({ place }) => matches(functionIds[place]));
    const items = state.group ? inGroups(members, view, state) : members;
    const [cursor, scrollTop] = [functionList.cursor, byId("functions").scrollTop];
    functionList.show(functionsHead(state), items, (item) => functionRow(item, view), functionsNote(members, view));
    byId("functions").classList.toggle("grouped", Boolean(state.group));
    if (!isRedrawn) {
      byId("functions").scrollTop = scrollTop;
      functionList.point(cursor);
    }
  }
  const isSelected = (/** @type {Member | Group | undefined} */ item) =>
    item !== undefined && "place" in item && functionIds[item.place] === selected;
  const hasMoved = isCursorStale(selected);
  if ((hasMoved || isRedrawn) && !isSelected(functionList.items[functionList.cursor])) {
    functionList.point(functionList.items.findIndex(isSelected), hasMoved);
  }
}

/**
 * @param {View} view
 * @param {State} state
 */
function sortFunctions(view, { sort, reverse }) {
  const members = column(view.functions, "self").map((self, place) => ({ place, self }));
  if (sort === "name") {
    const labels = functionIds.map((id) => entry(id).label.toLowerCase());
    members.sort((a, b) => Number(labels[a.place] > labels[b.place]) - Number(labels[a.place] < labels[b.place]));
  } else {
    const weights = column(view.functions, sort === "inclusive" || sort === "calls" ? sort : "self").map(Number);
    members.sort((a, b) => weights[b.place] - weights[a.place]);
  }
  return reverse ? members.reverse() : members;
}

/**
 * Puts each group's row above its members. A function with code from several files is a member of each.
 * @param {Member[]} members
 * @param {View} view
 * @param {State} state
 */
function inGroups(members, view, { group, search, sort, reverse }) {
  const pieces = Map.groupBy(group === "file" ? allRows(view.pieces) : [], (piece) => piece.function);
  const placed = members.flatMap((member) => {
    const { object, file, origin } = entry(functionIds[member.place]);
    const home = { file, object }[group] ?? ORIGINS.indexOf(origin);
    const split = pieces.get(functionIds[member.place]);
    return split?.map(({ path, self }) => ({ ...member, self, home: path })) ?? [{ ...member, home }];
  });
  if (pieces.size > 0 && sort === "self") placed.sort((a, b) => (Number(b.self) - Number(a.self)) * (reverse ? -1 : 1));
  const byHome = Map.groupBy(placed, (member) => member.home);
  const table = { file: view.files, object: view.objects }[group];
  return allRows(table ?? view.origins).flatMap((row) => {
    const inside = byHome.get(table ? row.path : row.origin) ?? [];
    if (search && inside.length === 0) return [];
    const name = table ? pathName(row.path) : ORIGIN_NAMES[row.origin];
    const key = `${group} ${name}`;
    const isOpen = toggledGroups.get(key) ?? Boolean(search);
    return [{ key, name, row, isOpen }, ...(isOpen ? inside : [])];
  });
}

/** @param {State} state */
function functionsHead(state) {
  return Object.entries(SORTS).map(([sort, title]) => {
    const isSorted = state.sort === sort;
    const resort = () => go({ sort, reverse: isSorted && !currentState().reverse });
    const cell = button(sort === "name" || sort === "calls" ? sort : `cost ${sort}`, resort, title);
    cell.role = "columnheader";
    if (isSorted) cell.ariaSort = state.reverse === (sort === "name") ? "descending" : "ascending";
    return cell;
  });
}

/**
 * @param {Member | Group} item
 * @param {View} view
 */
function functionRow(item, view) {
  if ("place" in item) {
    const row = rowAt(view.functions, item.place);
    const inclusive = costCell("inclusive", row.inclusive, view.total, row.estimated);
    return element(
      "div",
      "",
      nameCell(row.function),
      costCell("self", item.self, view.total),
      inclusive,
      callsCell(row.calls),
    );
  }
  const size = element("span", "place", counted(item.row.functions, "function"));
  const name = titled(element("span", "name", element("span", "label", baseName(item.name)), size), item.name);
  const cells = [costCell("self", item.row.self, view.total), element("span", "cost"), element("span", "calls")];
  const row = element("div", "group", name, ...cells);
  row.ariaExpanded = String(item.isOpen);
  return row;
}

/**
 * @param {Member[]} members
 * @param {View} view
 */
function functionsNote(members, { functions }) {
  const none = members.length > 0 ? "" : functions.length > 0 ? "No function matches. " : "Nothing has a cost here. ";
  if (functions.omitted === 0) return none;
  const most = grouped(column(functions, "inclusive").at(-1) ?? 0);
  return `${none}${counted(functions.omitted, "function")} with an inclusive cost of at most ${most} were left out for size.`;
}
