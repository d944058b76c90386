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
 * @property {{name: string, tid: number}[]} threads
 * @property {number} bucket_count
 * @property {number} bucket_ns 0 if the samples have no times.
 * @property {EventData[]} events
 * @property {number} first_event
 * @property {string} filter The flags that chose the samples; empty if all are here.
 *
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

  /**
   * The short name, marked if the function was inlined.
   * @param {number} frame
   */
  label(frame) {
    return this.shortName(frame) + (this.kind(frame) === FrameKind.inlined ? " (inlined)" : "");
  }

  /**
   * Flags the frames whose name contains the query, in any letter case.
   * @param {string} query
   */
  search(query) {
    const wanted = query.toLowerCase();
    return Uint8Array.from(this.data.names, (name, frame) =>
      Number(name.toLowerCase().includes(wanted) || this.shortName(frame).toLowerCase().includes(wanted)));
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
   * The period of the stacks that contain a flagged frame.
   * @param {Uint8Array} flags
   */
  periodOf(flags) {
    let period = 0;
    for (let node = 1; node < this.count; ) {
      const flagged = flags[this.frame[node]];
      if (flagged) period += this.total[node];
      node = flagged ? this.end[node] : node + 1;
    }
    return period;
  }
}
