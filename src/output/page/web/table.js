// Reads a table that table.rs wrote column by column.

/**
 * A column that is missing holds only zeros.
 * @template Row
 * @typedef {{length: number, omitted: number} & {[Column in keyof Row]?: Row[Column][]}} Table
 */

/**
 * @template Row
 * @template {keyof Row} Column
 * @param {Table<Row>} table
 * @param {Column} name
 * @returns {Row[Column][]}
 */
export function column(table, name) {
  const columns = /** @type {{[Column in keyof Row]?: Row[Column][]}} */ (table);
  columns[name] ??= new Array(table.length).fill(0);
  return columns[name];
}

/**
 * A view of one row, which copies nothing.
 * @template Row
 * @param {Table<Row>} table
 * @param {number} place
 */
export function rowAt(table, place) {
  return /** @type {Row} */ (
    new Proxy({}, { get: (_, name) => column(table, /** @type {keyof Row} */ (name))[place] })
  );
}

/**
 * @template Row
 * @param {Table<Row>} table
 */
export function allRows(table) {
  return Array.from({ length: table.length }, (_, place) => rowAt(table, place));
}

/**
 * The rows that have a value in a column, in the table's order.
 * @template Row
 * @template {keyof Row} Column
 * @param {Table<Row>} table
 * @param {Column} name
 * @param {Row[Column]} value
 */
export function rowsWhere(table, name, value) {
  const values = column(table, name);
  const rows = [];
  for (let place = values.indexOf(value); place >= 0; place = values.indexOf(value, place + 1)) {
    rows.push(rowAt(table, place));
  }
  return rows;
}
