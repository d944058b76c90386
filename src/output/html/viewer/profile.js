// The page for a recording: joins the timeline, the flame graph and the tables.

class ProfilePage {
  /** @type {Map<number, Stacks>} */ decoded = new Map();
  /** @type {FunctionRow[]} */ functions = [];
  chosenFrame = rootFrame;

  /** @param {ProfileData} data */
  constructor(data) {
    byId("profile").hidden = byId("event-choice").hidden = false;
    this.data = data;
    this.frames = new Frames(data);
    this.stacks = this.stacksOf(data.first_event);
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.timeline = new Timeline(data);
    this.flame = new FlameGraph(this.stacks);
    this.table = new SortableTable(byId("functions"), this.functionColumns(), 0);
    this.callers = new SortableTable(byId("callers"), this.neighbourColumns("Called by"), 0);
    this.callees = new SortableTable(byId("callees"), this.neighbourColumns("Calls"), 0);

    this.timeline.onFilter = () => this.refresh();
    this.flame.onChoose = (frame) => this.choose(frame);
    this.table.onChoose = this.callers.onOpen = this.callees.onOpen = (/** @type {{frame: number}} */ row) => this.choose(row.frame);
    this.search.addEventListener("input", () => this.applySearch());
    byId("invert").addEventListener("click", () => this.invert());
    const events = /** @type {HTMLSelectElement} */ (byId("event"));
    events.append(...data.events.map((event) => new Option(`${event.name} (${formatCount(event.samples, "sample")})`)));
    events.addEventListener("change", () => this.showEvent(events.selectedIndex));
    this.showEvent((events.selectedIndex = data.first_event));
  }

  /** @param {number} index */
  stacksOf(index) {
    const stacks = this.decoded.get(index) ?? new Stacks(this.data.events[index], this.frames);
    this.decoded.set(index, stacks);
    return stacks;
  }

  /** @param {number} index */
  showEvent(index) {
    this.flame.stacks = this.stacks = this.stacksOf(index);
    this.timeline.show(this.stacks.slices);
    this.refresh();
  }

  /** @template Row @param {string} title @param {(row: Row) => number} key @returns {Column<Row>} */
  shareColumn(title, key) {
    return {
      title, key, kind: "number", width: "84px",
      text: (row) => formatPercent(key(row), this.stacks.whole),
      bar: true,
      tooltip: (row) => formatQuantity(key(row), this.stacks.event.unit),
    };
  }

  /** @param {string} title @returns {Column<{frame: number}>} */
  nameColumn(title) {
    return { title, kind: "name", key: (row) => this.frames.label(row.frame), tooltip: (row) => this.frames.fullName(row.frame) };
  }

  /** @returns {Column<FunctionRow>[]} */
  functionColumns() {
    /**
     * Half the width of the 95% Wilson interval, as in `hodo report`.
     * @param {FunctionRow} row
     */
    const margin = (row) => {
      const { event, whole } = this.stacks;
      if (event.effective_samples === null || whole === 0) return 0;
      const [share, count, z] = [row.self / whole, (event.effective_samples * whole) / event.unfiltered_period, 1.96];
      return (z * Math.sqrt(count * share * (1 - share) + (z * z) / 4)) / (count + z * z);
    };
    return [
      this.shareColumn("Self", (row) => row.self),
      { title: "±", kind: "number", width: "60px", key: margin, text: (row) => (100 * margin(row)).toFixed(2),
        tooltip: () => "Sampling error of the self share, at 95% confidence" },
      this.shareColumn("Total", (row) => row.total),
      { title: "Samples", kind: "number", width: "92px", key: (row) => row.samples, text: (row) => formatNumber(row.samples) },
      this.nameColumn("Function"),
      { title: "Binary", kind: "muted", width: "19%", key: (row) => this.frames.module(row.frame) },
    ];
  }

  /** @param {string} title @returns {Column<NeighbourRow>[]} */
  neighbourColumns(title) {
    return [this.shareColumn("Share", (row) => row.period), this.nameColumn(title)];
  }

  /** Brings every view in line with the event and the timeline's filter. */
  refresh() {
    const { stacks, timeline } = this;
    stacks.select(timeline.filter, timeline.isFiltered);
    const weight = `${formatCount(stacks.selectedSamples, "sample")}, ${formatQuantity(stacks.total[0], stacks.event.unit || "events")}`;
    const share = `${formatPercent(stacks.total[0], stacks.event.unfiltered_period)} of the recording`;
    const isPart = stacks.total[0] < stacks.event.unfiltered_period;
    byId("selection").textContent = [this.data.filter && `Only ${this.data.filter}`, timeline.describe(), weight, isPart ? share : ""].filter(Boolean).join(" · ");
    /** @type {HTMLButtonElement} */ (byId("clear-selection")).disabled = !timeline.isFiltered;
    this.functions = stacks.functions();
    timeline.draw();
    this.flame.rebuild();
    this.applySearch();
  }

  applySearch() {
    const query = this.search.value.trim();
    const matches = query ? this.frames.search(query) : undefined;
    if (this.flame.matches !== matches) {
      this.flame.matches = matches;
      this.flame.draw();
    }
    byId("matched").textContent = matches ? `${formatPercent(this.stacks.periodOf(matches), this.stacks.whole)} match` : "";
    const rows = this.functions.filter((row) => !matches || matches[row.frame]);
    byId("function-count").textContent = formatNumber(rows.length) + (matches ? ` of ${formatNumber(this.functions.length)}` : "");
    this.table.setRows(rows);
    this.choose((rows.find((row) => row.frame === this.chosenFrame) ?? rows.at(0))?.frame ?? rootFrame);
  }

  /**
   * Shows a function's callers and callees.
   * @param {number} frame
   */
  choose(frame) {
    this.chosenFrame = frame;
    this.table.mark(this.table.rows.find((row) => row.frame === frame));
    byId("chosen").textContent = frame === rootFrame ? "No function" : this.frames.label(frame);
    byId("chosen").title = this.frames.fullName(frame);
    const { callers, callees } = this.stacks.neighbours(frame);
    this.callers.setRows(callers);
    this.callees.setRows(callees);
  }

  invert() {
    this.flame.inverted = !this.flame.inverted;
    byId("invert").setAttribute("aria-pressed", String(this.flame.inverted));
    this.flame.zoomed = this.flame.root;
    this.flame.rebuild();
  }

  /** Undoes one thing: the search, else the zoom, else the selection. */
  stepBack() {
    if (this.search.value || document.activeElement === this.search) {
      this.search.value = "";
      this.applySearch();
      if (document.activeElement === this.search) this.flame.view.box.focus();
    } else if (this.flame.zoomed.parent) {
      this.flame.zoom(this.flame.root);
    } else {
      this.timeline.clear();
    }
  }

  redraw() {
    this.timeline.draw();
    this.flame.draw();
  }
}
