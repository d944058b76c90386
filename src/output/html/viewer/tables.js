// The tables that page_table.hpp writes, each in a section of its own.

/**
 * @typedef {string | number | null} Value
 * @typedef {{title: string, note: string, columns: string[], rows: Value[][]}} TableData
 * @typedef {Partial<Record<"plot" | "event" | "function" | "tid" | "from" | "to", Value>>} RowLink Where a row leads.
 */

/** @param {string} title @param {string} note @param {HTMLElement} content */
function section(title, note, content) {
  return element("section", "", element("div", "toolbar", element("h2", "", title), element("output", "", note)), content);
}

/** @param {TableData} table @param {(link: RowLink) => void} follow */
function tableSection({ title, note, columns, rows }, follow) {
  const box = element("div", "table-box plain");
  /** @type {Column<Value[]>[]} */
  const described = columns.map((heading, index) => {
    const numeric = rows.some((row) => typeof row[index] === "number");
    const format = heading.endsWith(" [ns]") ? formatDuration : formatNumber;
    /** @param {Value} value */
    const text = (value) => (typeof value === "number" ? format(value) : value ?? "–");
    return { title: heading.replace(/ \[ns\]$/, ""), kind: numeric ? "number" : "", key: (row) => row[index] ?? (numeric ? -Infinity : ""), text: (row) => text(row[index]) };
  });
  const links = [...columns.entries()].filter(([, heading]) => heading.startsWith("#"));
  const table = new SortableTable(box, described.filter((column) => !column.title.startsWith("#")), -1);
  table.setRows(rows);
  box.classList.toggle("linked", links.length > 0);
  table.onOpen = (row) => links.length > 0 && follow(Object.fromEntries(links.map(([index, heading]) => [heading.slice(1), row[index]])));
  return section(title, note, box);
}
