// Builds elements. Text only ever becomes a text node, so no name or source line can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  fill(made, ...children);
  return made;
}

/**
 * Replaces an element's children.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter(isPresent));
}

/**
 * @param {Child} child
 * @returns {child is Node | string}
 */
function isPresent(child) {
  return Boolean(child);
}

/**
 * @template {HTMLElement} Made
 * @param {Made} made
 * @param {string} title
 */
export function titled(made, title) {
  made.title = title;
  return made;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * An element of page.html.
 * @template {HTMLElement} [Found=HTMLElement]
 * @param {string} id
 * @param {new () => Found} [kind]
 * @returns {Found}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`The page has no ${id}.`);
  return /** @type {Found} */ (found);
}

/**
 * A sentence in which the words between backticks are commands.
 * @param {string} text
 */
export function prose(text) {
  return element("span", "", ...text.split("`").map((part, place) => (place % 2 ? element("code", "", part) : part)));
}

/**
 * Returns a function that tells whether its arguments differ from those of its last call.
 * Panes use it to skip work that would give the same result.
 */
export function changeDetector() {
  /** @type {unknown[] | undefined} */
  let last;
  return (/** @type {unknown[]} */ ...values) => {
    const differs = !last || values.some((value, place) => value !== last?.[place]);
    last = values;
    return differs;
  };
}
