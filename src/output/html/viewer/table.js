// A sortable table that can be walked with the arrow keys, and shows long lists a page at a time.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {"number" | "name" | "muted" | ""} kind
 * @property {(row: Row) => number | string} key What the column sorts by.
 * @property {(row: Row) => string} [text] What it shows, if not the key.
 * @property {(row: Row) => string} [tooltip]
 * @property {boolean} [bar] Whether a bar behind the text compares the key with the largest.
 * @property {string} [width]
 */

const rowsPerPage = 100;

/** @template Row */
class SortableTable {
  /** @type {Row[]} */ rows = [];
  /** @type {Row | undefined} */ chosen;
  /** @type {(row: Row) => void} Called when the chosen row changes. */ onChoose = () => {};
  /** @type {(row: Row) => void} Called for a click or Enter. */ onOpen = () => {};
  /** @type {(row: Row) => void} Called for a double click or Enter. */ onInsist = () => {};
  shown = rowsPerPage;
  descending = true;

  /** @param {HTMLElement} box @param {Column<Row>[]} columns @param {number} sortedBy A column, or -1 for the given order. */
  constructor(box, columns, sortedBy) {
    this.box = box;
    this.columns = columns;
    this.sortedBy = sortedBy;
    this.headings = columns.map((column, index) => {
      const heading = element("th", column.kind, element("button", "", column.title));
      heading.scope = "col";
      heading.style.width = column.width ?? "";
      heading.addEventListener("click", () => this.sortBy(index));
      return heading;
    });
    this.body = element("tbody", "");
    this.body.addEventListener("keydown", (event) => this.handleKey(event));
    this.more = element("button", "more");
    this.more.addEventListener("click", () => this.showMore());
    box.append(element("table", "", element("thead", "", element("tr", "", ...this.headings)), this.body), this.more);
  }

  /** @param {Row[]} rows */
  setRows(rows) {
    this.rows = rows;
    this.shown = rowsPerPage;
    const key = this.columns[this.sortedBy]?.key;
    const sign = this.descending ? -1 : 1;
    if (key) rows.sort((a, b) => (key(a) < key(b) ? -sign : key(a) > key(b) ? sign : 0));
    this.headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    this.headings[this.sortedBy]?.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.render();
  }

  /** @param {number} index */
  sortBy(index) {
    this.descending = index === this.sortedBy ? !this.descending : this.columns[index].kind === "number";
    this.sortedBy = index;
    this.setRows(this.rows);
    this.box.scrollTop = 0;
  }

  showMore() {
    this.shown *= 2;
    this.render();
  }

  render() {
    const hadFocus = this.body.contains(document.activeElement);
    const largest = this.columns.map(({ bar, key }) => (bar ? this.rows.reduce((most, row) => Math.max(most, Number(key(row))), 0) : 0));
    this.body.replaceChildren(...this.rows.slice(0, this.shown).map((row) => this.renderRow(row, largest)));
    this.more.hidden = this.rows.length <= this.shown;
    this.more.textContent = `Show more (${formatNumber(this.rows.length - this.shown)} left)`;
    const current = this.mark(this.chosen);
    if (hadFocus) current?.focus();
  }

  /** @param {Row} row @param {number[]} largest Of each column with a bar. */
  renderRow(row, largest) {
    const line = element("tr", "");
    for (const [index, column] of this.columns.entries()) {
      const cell = element("td", column.kind, column.text?.(row) ?? String(column.key(row)));
      if (column.tooltip) cell.title = column.tooltip(row);
      if (largest[index] > 0) {
        cell.classList.add("share");
        cell.style.setProperty("--share", `${(100 * Number(column.key(row))) / largest[index]}%`);
      }
      line.append(cell);
    }
    line.addEventListener("click", () => {
      this.choose(row);
      this.onOpen(row);
    });
    line.addEventListener("dblclick", () => this.onInsist(row));
    return line;
  }

  /**
   * Highlights a row and makes it the table's one tab stop, which is returned.
   * @param {Row | undefined} row
   */
  mark(row) {
    this.chosen = row;
    const lines = [...this.body.rows];
    lines.forEach((line, index) => {
      line.setAttribute("aria-selected", String(this.rows[index] === row));
      line.tabIndex = -1;
    });
    const stop = lines.find((_, index) => this.rows[index] === row) ?? lines.at(0);
    if (stop) stop.tabIndex = 0;
    return stop;
  }

  /** @param {Row} row */
  choose(row) {
    this.mark(row)?.focus();
    this.onChoose(row);
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const at = /** @type {HTMLTableRowElement} */ (event.target).sectionRowIndex;
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, Home: -at, Enter: 0 };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const target = clamp(at + step, 0, this.rows.length - 1);
    if (target >= this.shown) this.showMore();
    this.choose(this.rows[target]);
    if (event.key !== "Enter") return;
    const row = this.rows[target];
    this.onOpen(row);
    this.onInsist(row);
  }
}
