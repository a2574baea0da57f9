// Draws the panes whenever the state changes.

import { showAbout } from "./about.js";
import { showCallGraph } from "./call-graph.js";
import { showCalls } from "./calls.js";
import { placeOfCause, showCauses } from "./causes.js";
import { block, index, isFunction } from "./data.js";
import { byId } from "./dom.js";
import { showFlame } from "./flame.js";
import { showFunctions } from "./functions.js";
import { loadListing, showInstructions } from "./instructions.js";
import { showFocus } from "./keys.js";
import { showLayout } from "./layout.js";
import { mostTelling, showSelection } from "./selection.js";
import { showSource } from "./source.js";
import { currentState, viewFor, watchState } from "./state.js";
import { showSwitches } from "./switches.js";

/** @import { View } from "./data.js" */

async function render() {
  const state = currentState();
  const place = viewFor(state);
  document.body.ariaBusy = "true";
  byId("notice").textContent = "";
  /** @type {View} */
  const view = await block(`view-${place}`);
  const cause = view.changes?.causes[0];
  const opening = isFunction(state.function)
    ? undefined
    : ((cause && placeOfCause(cause, view)) ?? { function: mostTelling(view) });
  const { function: selected, ...line } = opening ?? { function: state.function };
  const scene = { state: { ...state, ...line }, setting: index.views[place], view, selected };
  const showsCode = state.code === "instructions";
  const listing = showsCode ? await loadListing(scene) : undefined;
  // The state may have changed again while the data was decoded.
  if (state !== currentState()) return;

  for (const show of [showLayout, showSwitches, showAbout, showSelection, showFunctions, showCalls]) show(scene);
  showCauses(scene);
  showFlame(scene);
  showCallGraph(scene);
  if (showsCode) showInstructions(scene, listing);
  else showSource(scene);
  showFocus();
  document.body.ariaBusy = "false";
}

document.title = `${index.title} – regrind`;
byId("title").textContent = byId("title").title = index.title;
watchState(render);
await render();
byId(index.isComparison ? "causes" : "functions").focus();
