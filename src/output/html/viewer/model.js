// The stacks of one event, and their weights within a selection. html_profile.cpp writes the data.

/**
 * @typedef {object} EventData
 * @property {string} name
 * @property {string} unit Of the period: "ns", or empty for a count.
 * @property {number} samples
 * @property {number} period
 * @property {number} unfiltered_period Before the filters of the command line.
 * @property {number | null} effective_samples Of the unfiltered event; null where every event was recorded.
 * @property {number} usual_period The period of a sample whose cell does not state one.
 * @property {number} node_count
 * @property {string} nodes The stack tree in preorder; node 0, the root, is left out.
 * @property {number} cell_count
 * @property {string} cells The weight of each stack in each thread and time bucket.
 *
 * @typedef {object} ProfileData
 * @property {string[]} modules
 * @property {string[]} names Of each frame.
 * @property {Record<number, string | undefined>} short_names By frame, where there is one.
 * @property {string} frames For each frame, its module times four plus its FrameKind.
 * @property {{name: string, tid: number, life?: [number, number]}[]} threads With waits, each has its times in ns.
 * @property {number} bucket_count
 * @property {number} bucket_ns 0 if the samples have no times.
 * @property {EventData[]} events
 * @property {number} first_event
 * @property {string} filter The flags that chose the samples; empty if all are here.
 * @property {TableData[]} tables
 * @property {(OfFunction & {lines: SourceLine[]})[]} sources
 * @property {(OfFunction & {grew: boolean})[] | null} changes Those beyond the noise; null if nothing was compared.
 *
 * @typedef {{event: string, name: string, module: string}} OfFunction
 * @typedef {[file: string, line: number, text: string, period: number]} SourceLine
 * @typedef {{from: number, to: number, threads: Set<number>}} Filter Buckets [from, to); no threads means all.
 * @typedef {{thread: number, bucket: number, begin: number, end: number, period: number}} Slice A run of cells.
 * @typedef {{frame: number, self: number, total: number, samples: number}} FunctionRow
 * @typedef {{frame: number, period: number}} NeighbourRow
 */

const FrameKind = { user: 0, kernel: 1, inlined: 2, marker: 3 };
const rootFrame = -1;

class Frames {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    this.count = data.names.length;
    this.packed = Uint32Array.from(data.names, numberReader(data.frames));
    /** @type {Map<string, number[]>} */
    this.namesakes = new Map();
    for (let frame = 0; frame < this.count; ++frame) {
      const known = this.namesakes.get(this.plainLabel(frame));
      if (known) known.push(frame);
      else this.namesakes.set(this.plainLabel(frame), [frame]);
    }
  }

  /** @param {number} frame */
  kind(frame) {
    return frame === rootFrame ? FrameKind.marker : this.packed[frame] & 3;
  }

  /** @param {number} frame */
  module(frame) {
    return frame === rootFrame ? "" : this.data.modules[this.packed[frame] >> 2];
  }

  /** @param {number} frame */
  fullName(frame) {
    return frame === rootFrame ? "all" : this.data.names[frame];
  }

  /** @param {number} frame */
  shortName(frame) {
    return this.data.short_names[frame] ?? this.fullName(frame);
  }

  /** @param {number} frame */
  plainLabel(frame) {
    return this.shortName(frame) + (this.kind(frame) === FrameKind.inlined ? " (inlined)" : "");
  }

  /**
   * The short name, marked if the function was inlined, and with what tells it from others that would read the same.
   * @param {number} frame
   */
  label(frame) {
    const alike = this.namesakes.get(this.plainLabel(frame)) ?? [];
    if (alike.length < 2) return this.plainLabel(frame);
    if (!this.differences.has(frame)) this.tellApart(alike);
    return `${this.plainLabel(frame)} ${this.differences.get(frame)}`;
  }

  /** @type {Map<number, string>} */ differences = new Map();

  /** @param {number[]} alike */
  tellApart(alike) {
    const names = alike.map((frame) => this.fullName(frame));
    let start = 0;
    while (start < names[0].length && names.every((name) => name[start] === names[0][start])) ++start;
    const isOneName = names.every((name) => name === names[0]);
    while (start > 0 && /\w/.test(names[0][start - 1])) --start;
    const parts = alike.map((frame, index) => (isOneName ? this.module(frame) : names[index].slice(start, start + 24)));
    /** @type {Map<string, number>} */
    const seen = new Map();
    parts.forEach((part, index) => {
      seen.set(part, (seen.get(part) ?? 0) + 1);
      this.differences.set(alike[index], `‹${part}›${seen.get(part) === 1 ? "" : ` #${seen.get(part)}`}`);
    });
  }

  /**
   * Flags the frames whose shown name contains the query, in any letter case. A query with a bracket is also looked
   * for among parameters and template arguments.
   * @param {string} query
   */
  search(query) {
    const wanted = query.toLowerCase();
    const isDeep = /[<>()]/.test(query);
    return Uint8Array.from(this.data.names, (name, frame) =>
      Number(this.shortName(frame).toLowerCase().includes(wanted) || (isDeep && name.toLowerCase().includes(wanted))));
  }

  /** @param {number} frame @param {OfFunction} other */
  is(frame, other) {
    return this.fullName(frame) === other.name && this.module(frame) === other.module;
  }
}

class Stacks {
  /** @type {Slice[]} */ slices = [];
  selectedSamples = 0;
  /** What shares are of: the selection on the timeline, or without one the whole recording, as in `hodo report`. */
  whole = 0;

  /** @param {EventData} event @param {Frames} frames */
  constructor(event, frames) {
    this.event = event;
    this.frames = frames;
    this.count = event.node_count;
    this.frame = new Int32Array(this.count).fill(rootFrame);
    this.parent = new Int32Array(this.count);
    /** One past each node's last descendant. */
    this.end = new Int32Array(this.count);
    /** Whether no ancestor has the same frame; totals count only these, so recursion is counted once. */
    this.outermost = new Uint8Array(this.count);
    this.self = new Float64Array(this.count);
    this.total = new Float64Array(this.count);
    this.samples = new Float64Array(this.count);
    this.cellNode = new Int32Array(event.cell_count);
    this.cellSamples = new Float64Array(event.cell_count);
    this.cellPeriod = new Float64Array(event.cell_count);
    this.readNodes();
    this.readCells();
  }

  readNodes() {
    const { frame, parent, end, outermost, count } = this;
    const next = numberReader(this.event.nodes);
    const onPath = new Int32Array(this.frames.count);
    for (let node = 1; node < count; ++node) {
      const packed = next();
      let above = node - 1;
      for (let levels = packed & 1 ? next() : 0; levels > 0; --levels) {
        --onPath[frame[above]];
        above = parent[above];
      }
      parent[node] = above;
      frame[node] = packed >> 1;
      outermost[node] = Number(onPath[packed >> 1]++ === 0);
    }
    for (let node = count - 1; node >= 0; --node) {
      end[node] ||= node + 1;
      end[parent[node]] ||= end[node];
    }
  }

  readCells() {
    const { cellNode, cellSamples, cellPeriod } = this;
    const { cell_count: cellCount, usual_period: usualPeriod } = this.event;
    const next = numberReader(this.event.cells);
    for (let cell = 0; cell < cellCount; ) {
      const slice = { thread: next(), bucket: next(), begin: cell, end: cell + next(), period: 0 };
      for (let node = 0; cell < slice.end; ++cell) {
        const step = next();
        const weight = step & 1 ? next() : 2;
        cellNode[cell] = node += step >> 1;
        cellSamples[cell] = Math.floor(weight / 2);
        cellPeriod[cell] = weight % 2 ? next() : cellSamples[cell] * usualPeriod;
        slice.period += cellPeriod[cell];
      }
      this.slices.push(slice);
    }
  }

  /**
   * Recomputes every weight.
   * @param {Filter} filter
   * @param {boolean} isPart Whether the filter leaves anything out.
   */
  select({ from, to, threads }, isPart) {
    const { self, total, samples, parent, cellNode, cellSamples, cellPeriod } = this;
    self.fill(0);
    samples.fill(0);
    let selectedSamples = 0;
    for (const { thread, bucket, begin, end } of this.slices) {
      if (bucket < from || bucket >= to || (threads.size > 0 && !threads.has(thread))) continue;
      for (let cell = begin; cell < end; ++cell) {
        self[cellNode[cell]] += cellPeriod[cell];
        samples[cellNode[cell]] += cellSamples[cell];
        selectedSamples += cellSamples[cell];
      }
    }
    this.selectedSamples = selectedSamples;
    total.set(self);
    for (let node = this.count - 1; node > 0; --node) total[parent[node]] += total[node];
    this.whole = isPart ? total[0] : this.event.unfiltered_period;
  }

  /**
   * As in `hodo report`, inlined code counts as self time of the function that contains it.
   * @param {number} node
   */
  hostOf(node) {
    while (this.frames.kind(this.frame[node]) === FrameKind.inlined && this.parent[node] > 0) node = this.parent[node];
    return node;
  }

  functions() {
    const { frame, total, frames } = this;
    const [selves, totals, samples] = [0, 1, 2].map(() => new Float64Array(frames.count));
    for (let node = 1; node < this.count; ++node) {
      if (this.outermost[node]) totals[frame[node]] += total[node];
      if (this.samples[node] === 0 && this.self[node] === 0) continue;
      const host = this.hostOf(node);
      selves[frame[host]] += this.self[node];
      samples[frame[host]] += this.samples[node];
    }
    /** @type {FunctionRow[]} */
    const rows = [];
    totals.forEach((sum, id) => {
      if (sum > 0 || samples[id] > 0) rows.push({ frame: id, self: selves[id], total: sum, samples: samples[id] });
    });
    return rows;
  }

  /**
   * The direct callers and callees of a frame; a stack counts once for each.
   * @param {number} chosen
   */
  neighbours(chosen) {
    const { frame, parent, total, end } = this;
    /** @typedef {Map<number, NeighbourRow & {countedUntil: number}>} Sums */
    /** @type {Sums} */ const callers = new Map();
    /** @type {Sums} */ const callees = new Map();
    /** @param {Sums} sums @param {number} neighbour @param {number} node */
    const add = (sums, neighbour, node) => {
      const row = sums.get(neighbour) ?? { frame: neighbour, period: 0, countedUntil: 0 };
      if (node < row.countedUntil) return;
      row.period += total[node];
      row.countedUntil = end[node];
      sums.set(neighbour, row);
    };
    for (let node = 1; node < this.count; ++node) {
      if (total[node] === 0 || parent[node] === 0) continue;
      if (frame[node] === chosen) add(callers, frame[parent[node]], node);
      if (frame[parent[node]] === chosen) add(callees, frame[node], node);
    }
    return { callers: [...callers.values()], callees: [...callees.values()] };
  }

  /**
   * The outermost nodes with weight whose frame passes the test, the heaviest first.
   * @param {(frame: number) => unknown} test
   */
  nodesWhere(test) {
    const nodes = [];
    for (let node = 1; node < this.count; ) {
      const passes = test(this.frame[node]);
      if (passes && this.total[node] > 0) nodes.push(node);
      node = passes ? this.end[node] : node + 1;
    }
    return nodes.sort((a, b) => this.total[b] - this.total[a]);
  }

  /**
   * The frames from the outermost to a node's.
   * @param {number} node
   */
  pathTo(node) {
    const path = [];
    for (; node > 0; node = this.parent[node]) path.push(this.frame[node]);
    return path.reverse();
  }

  /** Of waits: for each thread and bucket, the time for which it was blocked, and the time for which it was runnable. */
  waitsByThread() {
    const isRunnable = new Uint8Array(this.count);
    for (let node = 1; node < this.count; ++node)
      isRunnable[node] = isRunnable[this.parent[node]] || Number(this.frames.fullName(this.frame[node]) === "[runnable]");
    /** @type {Map<number, Map<number, [number, number]>>} */
    const threads = new Map();
    for (const { thread, bucket, begin, end } of this.slices) {
      /** @type {[number, number]} */
      const times = [0, 0];
      for (let cell = begin; cell < end; ++cell) times[isRunnable[this.cellNode[cell]]] += this.cellPeriod[cell];
      threads.set(thread, (threads.get(thread) ?? new Map()).set(bucket, times));
    }
    return threads;
  }
}
