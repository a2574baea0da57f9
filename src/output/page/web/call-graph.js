// The selected function's neighbours as a small graph: callers on the left, and callees on the right.

import { selectCaller } from "./calls.js";
import { entry } from "./data.js";
import { button, byId, element, fill, titled } from "./dom.js";
import { compact, grouped, percent, share } from "./format.js";
import { select } from "./state.js";
import { rowsWhere } from "./table.js";

/** @import { EdgeRow, View } from "./data.js" */
/** @import { Scene } from "./state.js" */

/** @typedef {{id: number, level: number, x: number, y: number, edges: EdgeRow[]}} GraphNode */

/** Sizes in pixels. A column has room for a label and for the arrows to the next. */
const NODE_PITCH = 46;
const NARROWEST_COLUMN = 200;
const ARROW_ROOM = 56;
const THICKEST_ARROW = 9;
/** More neighbours than this are easier to read in the lists. */
const MOST_NEIGHBOURS = 10;

const graphHost = byId("call-graph");
/** @type {Scene | undefined} */
let graphScene;
new ResizeObserver(() => graphScene && showCallGraph(graphScene)).observe(graphHost);

/** @param {Scene} scene */
export function showCallGraph(scene) {
  graphScene = scene;
  const { clientWidth: width, clientHeight: height } = graphHost;
  if (width === 0) return;
  const { view, selected } = scene;
  const hadFocus = graphHost.contains(document.activeElement);
  const reach = width >= 5 * NARROWEST_COLUMN ? 2 : 1;
  const rows = Math.min(Math.max(Math.floor(height / NODE_PITCH), 1), MOST_NEIGHBOURS);
  const pitch = width / (2 * reach + 1);
  const nodeWidth = pitch - ARROW_ROOM;

  /** @type {GraphNode} */
  const centre = { id: selected, level: 0, x: reach * pitch + ARROW_ROOM / 2, y: height / 2, edges: [] };
  const nodes = [centre];
  for (const side of [-1, 1]) {
    let inner = [centre];
    for (let level = side; Math.abs(level) <= reach; level += side) {
      inner = neighbours(view, inner, side, rows).map(([id, edges], place, all) => {
        const y = height / 2 + (place - (all.length - 1) / 2) * Math.min(height / all.length, 1.5 * NODE_PITCH);
        return { id, level, x: centre.x + level * pitch, y, edges };
      });
      nodes.push(...inner);
    }
  }

  const heaviest = Math.max(...nodes.flatMap((node) => node.edges.map((edge) => Math.abs(Number(edge.cost)))), 1);
  const arrows = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  for (const node of nodes) {
    const side = Math.sign(node.level);
    for (const edge of node.edges) {
      const inner = nodes.find(
        ({ id, level }) => level === node.level - side && id === (side > 0 ? edge.caller : edge.callee),
      );
      const [from, to] = side > 0 ? [inner ?? centre, node] : [node, inner ?? centre];
      arrows.append(arrow(from.x + nodeWidth, from.y, to.x, to.y, Math.abs(share(edge.cost, heaviest))));
    }
  }
  const boxes = nodes.map((node) => graphBox(node, view, nodeWidth));
  fill(graphHost, arrows, ...boxes);
  if (hadFocus) boxes[0].focus();
}

/**
 * The most costly callers or callees of some nodes, each with its edges to them, in the order of those nodes.
 * @param {View} view
 * @param {GraphNode[]} inner
 * @param {number} side
 * @param {number} limit
 */
function neighbours(view, inner, side, limit) {
  const [own, other] =
    side > 0 ? /** @type {const} */ (["caller", "callee"]) : /** @type {const} */ (["callee", "caller"]);
  const edges = inner.flatMap((node) => rowsWhere(view.edges, own, node.id).slice(0, limit));
  edges.sort((a, b) => Number(b.cost) - Number(a.cost));
  const rank = (/** @type {EdgeRow} */ edge) => inner.findIndex((node) => node.id === edge[own]);
  const found = [...Map.groupBy(edges, (edge) => edge[other])].slice(0, limit);
  return found.sort((a, b) => rank(a[1][0]) - rank(b[1][0]));
}

/**
 * @param {number} x1
 * @param {number} y1
 * @param {number} x2
 * @param {number} y2
 * @param {number} weight From 0 to 1.
 */
function arrow(x1, y1, x2, y2, weight) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  const middle = (x1 + x2) / 2;
  path.setAttribute("d", `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`);
  path.setAttribute("stroke-width", String(1 + (THICKEST_ARROW - 1) * weight));
  return path;
}

/**
 * A neighbour shows the figures of its most costly edge, and the centre its inclusive cost.
 * @param {GraphNode} node
 * @param {View} view
 * @param {number} width
 */
function graphBox({ id, level, x, y, edges: [edge] }, view, width) {
  const { name, label, origin, inlined } = entry(id);
  const cost = edge?.cost ?? rowsWhere(view.functions, "function", id)[0]?.inclusive ?? 0;
  const times = edge && (entry(edge.callee).inlined ? " · inlined" : ` · ${compact(edge.calls)}×`);
  const box = button(
    `node ${origin}${level === 0 ? " centre" : ""}`,
    () => (level < 0 ? selectCaller(edge, view) : select(id)),
    element("span", inlined ? "label inlined" : "label", label),
    element("span", "figures", edge?.estimated ? "~" : "", percent(cost, view.total), times),
  );
  Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${width}px` });
  return titled(box, `${name}\n${grouped(cost)}`);
}
