// The page for a recording: joins the timeline, the flame graph and the tables.

class ProfilePage {
  /** @type {Map<number, Stacks>} */ decoded = new Map();
  /** @type {FunctionRow[]} */ functions = [];
  chosenFrame = rootFrame;

  /** @type {number[]} The nodes that the search finds. */ found = [];
  foundAt = -1;
  /** @type {(gesture?: string) => void} Called when the user has changed the view. */ onChange = () => {};

  /** @param {ProfileData} data */
  constructor(data) {
    byId("profile").hidden = byId("event-choice").hidden = false;
    this.data = data;
    this.frames = new Frames(data);
    this.stacks = this.stacksOf(data.first_event);
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.events = /** @type {HTMLSelectElement} */ (byId("event"));
    const waits = this.eventNamed("off-cpu");
    this.timeline = new Timeline(data, waits >= 0 && data.bucket_ns > 0 ? this.stacksOf(waits).waitsByThread() : undefined);
    this.flame = new FlameGraph(this.stacks);
    this.table = new SortableTable(byId("functions"), this.functionColumns(), 0);
    this.callers = new SortableTable(byId("callers"), this.neighbourColumns("Called by"), 0);
    this.callees = new SortableTable(byId("callees"), this.neighbourColumns("Calls"), 0);
    /** @type {SortableTable<SourceLine>} */
    this.source = new SortableTable(byId("source"), this.sourceColumns(), -1);
    this.events.append(...data.events.map((event) => new Option(`${event.name} (${formatCount(event.samples, "sample")})`)));
    byId("neighbours").parentElement?.classList.toggle("with-source", data.sources.length > 0);
    this.addTables();
    this.listen();
  }

  listen() {
    /** @param {() => void} action @param {string} [gesture] */
    const step = (action, gesture) => {
      action();
      this.onChange(gesture);
    };
    this.timeline.onFilter = (gesture) => step(() => this.refresh(), gesture);
    this.flame.onChoose = (frame) => this.choose(frame);
    this.flame.onZoom = () => this.onChange();
    this.table.onChoose = this.callers.onOpen = this.callees.onOpen = (/** @type {{frame: number}} */ row) => step(() => this.choose(row.frame), "choose");
    this.table.onInsist = (row) => step(() => this.flame.goTo(this.stacks.nodesWhere((frame) => frame === row.frame)[0] ?? 0));
    this.search.addEventListener("input", () => step(() => this.applySearch(), "search"));
    this.search.addEventListener("keydown", (event) => event.key === "Enter" && this.nextMatch(event.shiftKey ? -1 : 1));
    byId("next-match").addEventListener("click", () => this.nextMatch(1));
    byId("invert").addEventListener("click", () => this.invert());
    this.events.addEventListener("change", () => step(() => this.showEvent(this.events.selectedIndex)));
    byId("changes").hidden = !this.data.changes;
    byId("changes").addEventListener("click", () => step(() => this.colourChanges(!this.flame.changes)));
  }

  addTables() {
    for (const table of this.data.tables) {
      const made = byId("tables").appendChild(tableSection(table, (link) => this.follow(link)));
      const button = byId("contents").appendChild(element("button", "", table.title));
      button.addEventListener("click", () => /** @type {HTMLElement} */ (made.querySelector("tbody tr")).focus());
    }
    const waits = this.data.events[this.eventNamed("off-cpu")];
    byId("contents").prepend(waits ? `Threads also waited, for ${formatDuration(waits.period)} in all: see the event off-cpu. Also here:` : "Also here:");
    byId("contents").hidden = this.data.tables.length === 0;
  }

  /** @param {Value | undefined} name */
  eventNamed(name) {
    return this.data.events.findIndex((event) => event.name === name);
  }

  /** @param {RowLink} link */
  follow(link) {
    const { bucket_ns: step, bucket_count: count, threads, first_event: first } = this.data;
    const from = typeof link.from === "number" ? Math.min(Math.floor(link.from / step), count - 1) : 0;
    const to = typeof link.to === "number" ? Math.floor(link.to / step) + 1 : count;
    const thread = threads.findIndex(({ tid }) => tid === link.tid);
    const event = this.eventNamed(link.event);
    this.restore(new URLSearchParams({ event: String(event >= 0 ? event : first), from: String(from), to: String(to), threads: thread >= 0 ? String(thread) : "", search: String(link.function ?? "") }));
    this.onChange();
    this.flame.view.box.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  /** @returns {Record<string, string>} */
  save() {
    const { flame, timeline, events } = this;
    const { from, to, threads } = timeline.filter;
    return {
      event: events.selectedIndex === this.data.first_event ? "" : String(events.selectedIndex),
      ...(timeline.hasRange && { from: String(from), to: String(to) }),
      threads: [...threads].join("."), search: this.search.value, inverted: flame.inverted ? "1" : "",
      under: flame.scope.join("."), zoom: flame.path.join("."), changes: this.data.changes && !flame.changes ? "0" : "",
      function: this.chosenFrame === this.table.rows[0]?.frame ? "" : String(this.chosenFrame),
    };
  }

  /**
   * Whatever the address says that this page does not have is passed over.
   * @param {URLSearchParams} view
   */
  restore(view) {
    /** @param {string} key @param {number} limit */
    const numbers = (key, limit) => (view.get(key) ?? "").split(".").filter((text) => /^\d+$/.test(text)).map(Number).filter((number) => number < limit);
    const { data, flame, frames } = this;
    const from = numbers("from", data.bucket_count)[0] ?? 0;
    const to = clamp(numbers("to", Infinity)[0] ?? Infinity, from + 1, data.bucket_count);
    this.timeline.filter = { from, to, threads: new Set(numbers("threads", data.threads.length)) };
    this.search.value = view.get("search") ?? "";
    this.chosenFrame = numbers("function", frames.count)[0] ?? rootFrame;
    flame.inverted = view.has("inverted");
    flame.scope = flame.inverted ? numbers("under", frames.count) : [];
    flame.changes = data.changes && view.get("changes") !== "0" ? new Map() : undefined;
    this.showEvent(numbers("event", data.events.length)[0] ?? data.first_event, numbers("zoom", frames.count));
  }

  /** @param {number} index */
  stacksOf(index) {
    const stacks = this.decoded.get(index) ?? new Stacks(this.data.events[index], this.frames);
    this.decoded.set(index, stacks);
    return stacks;
  }

  /** @param {number} index @param {number[]} [zoom] */
  showEvent(index, zoom) {
    this.events.selectedIndex = index;
    this.flame.stacks = this.stacks = this.stacksOf(index);
    this.timeline.show(this.stacks.slices);
    this.refresh(zoom);
    this.colourChanges(Boolean(this.flame.changes));
  }

  /** @param {boolean} isOn */
  colourChanges(isOn) {
    const changes = new Map((this.data.changes ?? []).filter(({ event }) => event === this.stacks.event.name).map((one) => [`${one.module} ${one.name}`, one.grew]));
    /** @type {Map<number, boolean>} */
    const byFrame = new Map();
    for (let frame = 0; isOn && frame < this.frames.count; ++frame) {
      const grew = changes.get(`${this.frames.module(frame)} ${this.frames.fullName(frame)}`);
      if (grew !== undefined) byFrame.set(frame, grew);
    }
    this.flame.changes = isOn ? byFrame : undefined;
    byId("changes").setAttribute("aria-pressed", String(isOn));
    this.flame.draw();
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
      { title: "Binary", kind: "muted", width: "150px", key: (row) => this.frames.module(row.frame) },
    ];
  }

  /** @param {string} title @returns {Column<NeighbourRow>[]} */
  neighbourColumns(title) {
    return [this.shareColumn("Share", (row) => row.period), this.nameColumn(title)];
  }

  /** @returns {Column<SourceLine>[]} */
  sourceColumns() {
    const whole = () => this.source.rows.reduce((sum, [, , , period]) => sum + period, 0);
    return [
      { title: "Of it", kind: "number", width: "84px", bar: true, key: (row) => row[3], text: (row) => (row[3] > 0 ? formatPercent(row[3], whole()) : ""),
        tooltip: () => "Of the function's own samples in the whole recording" },
      { title: "Line", kind: "muted", width: "150px", key: ([file, line]) => `${file}:${String(line).padStart(9)}`, text: ([file, line]) => `${line} ${file}`, tooltip: ([file]) => file },
      { title: "Source", kind: "name", key: (row) => row[2], tooltip: (row) => row[2] },
    ];
  }

  /**
   * Brings every view in line with the event and the timeline's filter.
   * @param {number[]} [zoom]
   */
  refresh(zoom) {
    const { stacks, timeline } = this;
    stacks.select(timeline.filter, timeline.isFiltered);
    const weight = `${formatCount(stacks.selectedSamples, "sample")}, ${formatQuantity(stacks.total[0], stacks.event.unit || "events")}`;
    const share = `${formatPercent(stacks.total[0], stacks.event.unfiltered_period)} of the recording`;
    const isPart = stacks.total[0] < stacks.event.unfiltered_period;
    byId("selection").textContent = [this.data.filter && `Only ${this.data.filter}`, timeline.describe(), weight, isPart ? share : ""].filter(Boolean).join(" · ");
    /** @type {HTMLButtonElement} */ (byId("clear-selection")).disabled = !timeline.isFiltered;
    this.functions = stacks.functions();
    timeline.draw();
    this.flame.rebuild(zoom);
    this.applySearch();
  }

  applySearch() {
    const query = this.search.value.trim();
    const matches = query ? this.frames.search(query) : undefined;
    if (this.flame.matches !== matches) {
      this.flame.matches = matches;
      this.flame.draw();
    }
    this.found = matches ? this.stacks.nodesWhere((frame) => matches[frame]) : [];
    this.foundAt = -1;
    const period = this.found.reduce((sum, node) => sum + this.stacks.total[node], 0);
    byId("matched").textContent = matches ? `${formatPercent(period, this.stacks.whole)} match` : "";
    byId("next-match").hidden = this.found.length === 0;
    byId("next-match").textContent = `Go to the first of ${formatNumber(this.found.length)}`;
    const rows = this.functions.filter((row) => !matches || matches[row.frame]);
    byId("function-count").textContent = formatNumber(rows.length) + (matches ? ` of ${formatNumber(this.functions.length)}` : "");
    this.table.setRows(rows);
    this.choose((rows.find((row) => row.frame === this.chosenFrame) ?? rows.at(0))?.frame ?? rootFrame);
  }

  /** @param {number} step */
  nextMatch(step) {
    const count = this.found.length;
    if (count === 0) return;
    this.foundAt = (Math.max(this.foundAt, step > 0 ? -1 : 0) + step + count) % count;
    byId("next-match").textContent = `${formatNumber(this.foundAt + 1)} of ${formatNumber(count)}; next`;
    this.flame.goTo(this.found[this.foundAt]);
    this.choose(this.flame.zoomed.frame);
    this.onChange("match");
  }

  /**
   * Shows a function's callers and callees.
   * @param {number} frame
   */
  choose(frame) {
    this.flame.chosenFrame = this.chosenFrame = frame;
    this.flame.draw();
    this.table.mark(this.table.rows.find((row) => row.frame === frame));
    byId("chosen").textContent = frame === rootFrame ? "No function" : this.frames.label(frame);
    byId("chosen").title = this.frames.fullName(frame);
    const { callers, callees } = this.stacks.neighbours(frame);
    const source = this.data.sources.find((one) => one.event === this.stacks.event.name && this.frames.is(frame, one));
    this.callers.setRows(callers);
    this.callees.setRows(callees);
    this.source.setRows([...(source?.lines ?? [])]);
    const tables = [this.source, this.callers, this.callees];
    for (const { box, rows } of tables) box.hidden = rows.length === 0;
    byId("neighbours").hidden = this.data.sources.length === 0 && !this.stacks.parent.some(Boolean);
    const hottest = this.source.rows.reduce((best, row, index, rows) => (row[3] > rows[best][3] ? index : best), 0);
    this.source.box.scrollTop = (this.source.body.rows[hottest]?.offsetTop ?? 0) - this.source.box.clientHeight / 2;
  }

  invert() {
    this.flame.invert();
    this.onChange();
  }

  /** Undoes one thing: the search, else the zoom, else the selection. */
  stepBack() {
    if (this.search.value || document.activeElement === this.search) {
      this.search.value = "";
      this.applySearch();
      if (document.activeElement === this.search) this.flame.view.box.focus();
      this.onChange();
    } else if (this.flame.isZoomed) {
      this.flame.reset();
    } else {
      this.timeline.clear();
    }
  }

  redraw() {
    this.timeline.draw();
    this.flame.draw();
  }
}
