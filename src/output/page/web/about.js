// The help overlay, which also says what the page holds and what was left out for size.

import { codeDirectory, excerpts, index, pathName } from "./data.js";
import { byId, element, fill } from "./dom.js";
import { counted, grouped } from "./format.js";

/** @import { View } from "./data.js" */
/** @import { Scene } from "./state.js" */

const helpDialog = byId("help", HTMLDialogElement);

export function toggleHelp() {
  if (helpDialog.open) helpDialog.close();
  else helpDialog.showModal();
}

for (const id of ["show-help", "close-help", "pruned"]) byId(id).addEventListener("click", toggleHelp);
helpDialog.addEventListener("click", (event) => event.target === helpDialog && helpDialog.close());

const sourceFiles = Object.entries(excerpts).map(([path, excerpt]) => ({
  path: pathName(Number(path)),
  state: excerpt?.state,
}));
const embeddedFiles = sourceFiles
  .filter(({ state }) => state === "embedded")
  .map(({ path }) => element("li", "", path));
fill(byId("embedded"), ...(embeddedFiles.length > 0 ? embeddedFiles : [element("li", "", "None.")]));
byId("version").textContent = `regrind ${index.version}`;

/** @param {View} view */
function omissions({ functions, edges, lines, files, objects, flame, changes }) {
  const settings = index.possibleViews - index.views.length;
  const texts = sourceFiles.filter(({ state }) => state === "noRoom").length;
  return [
    functions.omitted > 0 && `The ${counted(functions.omitted, "function")} with the least inclusive cost.`,
    edges.omitted > 0 && `The ${counted(edges.omitted, "pair")} of caller and callee with the least cost.`,
    lines.omitted > 0 &&
      `${counted(lines.omitted, "line")} and calls from lines. Your own functions keep theirs longest.`,
    files.omitted + objects.omitted > 0 &&
      `The ${counted(files.omitted + objects.omitted, "group")} with the least cost.`,
    flame.frames.omitted + flame.inverted.omitted > 0 &&
      "The narrowest frames. Their cost is part of their callers' width.",
    codeDirectory.omitted > 0 &&
      `The instructions of the ${counted(codeDirectory.omitted, "function")} with the least self cost.`,
    changes !== null && changes.omitted > 0 && `The ${counted(changes.omitted, "smallest change")}.`,
    texts > 0 && `The text of ${counted(texts, "source file")}.`,
    settings > 0 &&
      `${grouped(settings)} of the ${grouped(index.possibleViews)} settings of the switches. ` +
        "With --event, --part or --thread, regrind view writes a page for any of them.",
  ].filter((text) => text !== false);
}

/** @param {Scene} scene */
export function showAbout({ view }) {
  const texts = omissions(view);
  byId("pruned").hidden = texts.length === 0;
  fill(byId("omitted"), ...(texts.length > 0 ? texts : ["Nothing."]).map((text) => element("li", "", text)));
}
