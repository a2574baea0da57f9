// Finds functions by the words in the search box.

import { entry, pathName } from "./data.js";
import { baseName } from "./format.js";

/** @import { View } from "./data.js" */

/**
 * Tells whether a function's name or file has every word, in any case. A search between slashes is a regular expression.
 * @param {string} search
 * @param {View} view
 * @returns {(id: number) => boolean}
 */
export function matcher(search, view) {
  const patterns = searchPatterns(search.trim());
  /** @type {Map<number, boolean>} */
  const known = new Map();
  return (id) => {
    if (patterns.length === 0) return true;
    if (!known.has(id)) {
      const { name, label, file } = entry(id, view);
      known.set(
        id,
        patterns.every((it) => it.test(name) || it.test(label) || it.test(baseName(pathName(file)))),
      );
    }
    return known.get(id) === true;
  };
}

/** @param {string} search */
function searchPatterns(search) {
  try {
    if (/^\/.+\/$/.test(search)) return [new RegExp(search.slice(1, -1), "i")];
  } catch {
    // An expression that is still being typed counts as plain words.
  }
  const words = search.split(/\s+/).filter(Boolean);
  return words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
}
