// A scrolling list that makes elements only for the rows in sight, so that its length costs nothing.

import { byId, element, fill, prose } from "./dom.js";

/** @import { Child } from "./dom.js" */

/** The height of a row in pixels, as page.css sets it. */
const ROW_HEIGHT = 22;
/** Rows beyond each edge, which a quick scroll shows before the next are made. */
const SPARE_ROWS = 12;

/** @template Item */
export class List {
  /** @type {Item[]} */
  items = [];
  cursor = -1;
  /** @type {(item: Item) => HTMLElement} */
  #draw = () => element("div", "");
  #head = element("div", "row head");
  #rows = element("div", "rows");
  #body = element("div", "body", this.#rows);
  #note = element("p", "note");
  #host;

  /**
   * @param {string} id
   * @param {(item: Item) => void} choose Called for a click and for Enter.
   * @param {(item: Item) => void} [visit] Called when a key moves the cursor.
   */
  constructor(id, choose, visit) {
    this.#host = byId(id);
    this.#host.tabIndex = 0;
    this.#host.role = "grid";
    this.#head.role = "row";
    fill(this.#host, this.#head, this.#body, this.#note);
    this.#host.addEventListener("scroll", () => this.#paint());
    new ResizeObserver(() => this.#paint()).observe(this.#host);
    this.#rows.addEventListener("click", (event) => {
      // Dragging over text selects it for copying, and chooses nothing.
      if (getSelection()?.isCollapsed === false) return;
      const row = /** @type {HTMLElement} */ (event.target).closest(".row");
      if (!row) return;
      this.point(Number(row.ariaRowIndex) - 1);
      choose(this.items[this.cursor]);
    });
    this.#host.addEventListener("keydown", (event) => {
      const step = this.#stepFor(event.key);
      if (event.target !== this.#host || event.altKey || event.ctrlKey || event.metaKey || !this.items.length) return;
      if (step) {
        event.preventDefault();
        this.point(Math.min(Math.max(this.cursor + step, 0), this.items.length - 1));
        visit?.(this.items[this.cursor]);
      } else if (event.key === "Enter" && this.cursor >= 0) {
        choose(this.items[this.cursor]);
      }
    });
  }

  /**
   * @param {Child[]} head
   * @param {Item[]} items
   * @param {(item: Item) => HTMLElement} draw
   * @param {string} note Stands below the rows.
   */
  show(head, items, draw, note) {
    fill(this.#head, ...head);
    fill(this.#note, prose(note));
    this.#head.hidden = head.length === 0;
    this.#note.hidden = !note;
    this.items = items;
    this.cursor = -1;
    this.#draw = draw;
    this.#host.ariaRowCount = String(items.length);
    this.#body.style.height = `${items.length * ROW_HEIGHT}px`;
    this.#host.scrollTo(0, 0);
    this.#paint();
  }

  /**
   * Puts the cursor on a row, and scrolls if that is out of sight. A row far away comes to the middle.
   * @param {number} place
   * @param {boolean} [mayScroll]
   */
  point(place, mayScroll = true) {
    this.cursor = place;
    const { scrollTop, clientHeight } = this.#host;
    const room = clientHeight - 2 * ROW_HEIGHT;
    const top = place * ROW_HEIGHT;
    const beyond = top < scrollTop ? top - scrollTop : Math.max(top - scrollTop - room, 0);
    const wanted = Math.abs(beyond) > ROW_HEIGHT ? top - room / 2 : scrollTop + beyond;
    if (place >= 0 && mayScroll) this.#host.scrollTop = wanted;
    this.#paint();
  }

  /** @param {string} key */
  #stepFor(key) {
    const page = Math.max(Math.floor(this.#host.clientHeight / ROW_HEIGHT) - 2, 1);
    const all = this.items.length;
    return { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page, End: all, Home: -all }[key];
  }

  #paint() {
    const { scrollTop, clientHeight } = this.#host;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const rows = this.items.slice(first, end).map((item, offset) => {
      const row = this.#draw(item);
      row.classList.add("row");
      row.role = "row";
      row.id = `${this.#host.id}-row-${first + offset}`;
      row.ariaRowIndex = String(first + offset + 1);
      row.ariaSelected = String(first + offset === this.cursor);
      for (const cell of row.children) cell.role = "gridcell";
      return row;
    });
    this.#rows.style.top = `${first * ROW_HEIGHT}px`;
    this.#host.setAttribute("aria-activedescendant", `${this.#host.id}-row-${this.cursor}`);
    fill(this.#rows, ...rows);
  }
}
