// The selected function's instructions, below the source lines that they are from.

import { costCell, headCell } from "./cells.js";
import { block, codeDirectory, entry, isFunction, NONE, pathName, sourceLine } from "./data.js";
import { changeDetector, element, titled } from "./dom.js";
import { baseName, grouped, share } from "./format.js";
import { List } from "./list.js";
import { select } from "./state.js";
import { highlighted } from "./syntax.js";
import { allRows, column, rowsWhere } from "./table.js";

/** @import { View } from "./data.js" */
/** @import { Cost } from "./format.js" */
/** @import { Scene } from "./state.js" */
/** @import { Table } from "./table.js" */

/**
 * @typedef {object} Listing
 * @property {Cost} start
 * @property {Table<{step: Cost, path: number, line: number, jump: Cost, followsGap: number}>} instructions
 * @property {string[]} texts
 * @property {Record<number, Figures | undefined>} figures
 * @typedef {{costs: Record<number, Cost[] | undefined>, counts: Table<{count: Cost, taken: Cost}> | null}} Figures
 *
 * @typedef {{kind: "instruction", path: number, line: number, address: string, text: string, cost: Cost,
 *   count?: Cost, taken?: Cost, target?: string}} Instruction
 * @typedef {Instruction | {kind: "line", path: number, line: number} | {kind: "gap"}} CodeItem
 */

/** @type {Scene} */
let codeScene;
/** @type {List<CodeItem>} */
const codeList = new List("instructions", followInstruction, (item) => selectInstruction(item, "instructions"));
const isCodeStale = changeDetector();
const isAddressStale = changeDetector();

/**
 * @param {CodeItem | undefined} item
 * @param {string} [passing]
 */
function selectInstruction(item, passing) {
  if (item?.kind !== "instruction") return;
  select(codeScene.selected, { file: item.path, line: item.line, address: item.address }, passing);
}

/**
 * A source line leads to the source. An instruction that is already selected leads to where it jumps, or to its callee.
 * @param {CodeItem} item
 */
function followInstruction(item) {
  const { state, view, selected } = codeScene;
  if (item.kind === "line")
    return select(ownerOfLine(item, codeScene), { file: item.path, line: item.line, code: "source" });
  if (item.kind !== "instruction" || item.address !== state.address) return selectInstruction(item);
  const target = codeList.items.find((other) => other.kind === "instruction" && other.address === item.target);
  if (target) return selectInstruction(target);
  const name = /<(.*?)[>…]$/.exec(item.text)?.[1];
  const callee = column(view.edges, "callee").find(
    (id) => name && entry(id).name.startsWith(name) && hostOf(selected, view) !== id,
  );
  if (callee !== undefined) select(callee);
}

/**
 * The function whose source has a line. That is an inlined one where the selected function has not.
 * @param {{path: number, line: number}} place
 * @param {Scene} scene
 */
function ownerOfLine({ path, line }, { view, selected }) {
  const owners = rowsWhere(view.lines, "line", line)
    .filter((row) => row.path === path)
    .map((row) => row.function);
  return owners.includes(selected) ? selected : (owners[0] ?? selected);
}

/**
 * An inlined function has no code of its own, so its most costly copy is shown in the function that holds that.
 * @param {number} id
 * @param {View} view
 */
function hostOf(id, view) {
  const seen = new Set();
  let host = id;
  while (entry(host).inlined) {
    seen.add(host);
    host = rowsWhere(view.edges, "callee", host).find((edge) => !seen.has(edge.caller))?.caller ?? NONE;
  }
  return host;
}

/**
 * Decodes the instructions that a scene shows, if there are any.
 * @param {Scene} scene
 */
export async function loadListing({ view, selected }) {
  const place = codeDirectory.functions[hostOf(selected, view)];
  return place && /** @type {Listing[]} */ (await block(`code-${place[0]}`))[place[1]];
}

/**
 * @param {Scene} scene
 * @param {Listing | undefined} listing
 */
export function showInstructions(scene, listing) {
  const { state, view, selected, setting } = scene;
  codeScene = scene;
  const figures = listing?.figures[setting.slice];
  const total = codeDirectory.totals[setting.slice]?.[setting.event] ?? 0;
  if (isCodeStale(view, selected)) {
    const hasCounts = Boolean(figures?.counts);
    const head = [headCell("cost", "Self"), hasCounts && headCell("runs", "Runs"), headCell("address", "Address")];
    const draw = (/** @type {CodeItem} */ item) => codeRow(item, total, hasCounts);
    if (listing && figures) {
      const remark = headCell("place", codeRemark(scene, total, hasCounts));
      codeList.show([...head, remark], codeItems(listing, figures, setting.event), draw, "");
    } else {
      codeList.show([], [], draw, whyNoCode(scene, listing));
    }
  }
  if (!isAddressStale(view, selected, state.file, state.line, state.address)) return;
  const all = codeList.items.filter((item) => item.kind === "instruction");
  const lines = new Set(rowsWhere(view.lines, "function", selected).map(({ path, line }) => `${path}:${line}`));
  const choices = [
    all.filter((item) => item.address === state.address),
    all.filter(isOnSelectedLine),
    all.filter(({ path, line }) => entry(selected).inlined && lines.has(`${path}:${line}`)),
    all,
  ];
  const [chosen] = (choices.find((items) => items.length > 0) ?? []).sort((a, b) => Number(b.cost) - Number(a.cost));
  codeList.point(codeList.items.indexOf(chosen));
}

/** @param {{path: number, line: number}} item */
function isOnSelectedLine({ path, line }) {
  return line > 0 && path === codeScene.state.file && line === codeScene.state.line;
}

/**
 * @param {Scene} scene
 * @param {Cost} total
 * @param {boolean} hasCounts
 */
function codeRemark({ state, view, selected }, total, hasCounts) {
  const remarks = [
    entry(selected).inlined && `In ${entry(hostOf(selected, view)).label}.`,
    (state.mine || total !== view.total) && "An instruction keeps its own cost, whatever is cut or folded.",
    !hasCounts && "Branch counts need regrind record, or --collect-jumps=yes.",
  ];
  return remarks.filter(Boolean).join(" ");
}

/**
 * @param {Scene} scene
 * @param {Listing | undefined} listing
 */
function whyNoCode({ view, selected, setting }, listing) {
  const { whyNone, objects, totals, omitted } = codeDirectory;
  const { object } = entry(hostOf(selected, view));
  const command = "`regrind annotate --binary FILE --focus NAME` shows them.";
  if (whyNone) return `The page has no instructions: ${whyNone}.`;
  if (!isFunction(selected)) return "No function is selected.";
  if (!totals[setting.slice]) return `The instructions of this benchmark or thread were left out for size. ${command}`;
  if (listing) return "This function did not run here.";
  if (objects.includes(object) && omitted > 0)
    return `The instructions of this function were left out for size. ${command}`;
  if (objects.includes(object)) return "The binary has no symbol for this function.";
  return `The page has no instructions from ${baseName(pathName(object))}. Name the x86-64 build that ran with \`--binary\`.`;
}

/**
 * @param {Listing} listing
 * @param {Figures} figures
 * @param {number} event
 */
function codeItems({ start, instructions, texts }, { costs, counts }, event) {
  /** @type {CodeItem[]} */
  const items = [];
  const hex = (/** @type {bigint} */ address) => BigInt.asUintN(64, address).toString(16);
  let address = BigInt(start);
  let shownLine = "";
  allRows(instructions).forEach(({ step, path, line, jump, followsGap }, place) => {
    address += BigInt(step);
    if (followsGap) items.push({ kind: "gap" });
    if (line > 0 && shownLine !== `${path}:${line}`) {
      shownLine = `${path}:${line}`;
      items.push({ kind: "line", path, line });
    }
    const [count, taken] = counts ? [column(counts, "count")[place], column(counts, "taken")[place]] : [];
    const target = jump === 0 ? undefined : hex(address + BigInt(jump));
    const cost = costs[event]?.[place] ?? 0;
    items.push({
      kind: "instruction",
      path,
      line,
      address: hex(address),
      text: texts[place],
      cost,
      count,
      taken,
      target,
    });
  });
  return items;
}

/**
 * @param {CodeItem} item
 * @param {Cost} total
 * @param {boolean} hasCounts
 */
function codeRow(item, total, hasCounts) {
  const blank = [element("span", "cost"), hasCounts && element("span", "runs")];
  if (item.kind === "gap") return element("div", "gap", ...blank, element("span", "address", "⋯"));
  const mark = isOnSelectedLine(item) ? " marked" : "";
  if (item.kind === "line") {
    const path = pathName(item.path);
    const place = titled(element("span", "place", `${baseName(path)}:${item.line}`), path);
    return element("div", `from${mark}`, ...blank, place, highlighted(sourceLine(item.path, item.line)?.trim() ?? ""));
  }
  const { cost, count = 0, taken = NONE, address, text, target } = item;
  const direction = target && (BigInt(`0x${target}`) > BigInt(`0x${address}`) ? "↓ " : "↑ ");
  const branch =
    taken !== NONE && `taken ${grouped(taken)} of ${grouped(count)} (${(100 * share(taken, count)).toFixed(1)}%)`;
  return element(
    "div",
    `instruction${mark}${count === 0 && hasCounts ? " unused" : ""}`,
    costCell("self", cost, total),
    hasCounts && element("span", "runs", count !== 0 && grouped(count)),
    element("span", "address", address),
    element("span", "text", text),
    element("span", "branch", direction, branch),
  );
}
