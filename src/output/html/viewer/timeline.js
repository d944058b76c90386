// One lane per thread, busiest first, under a pinned axis and a lane for all of them. It owns the page's filter.

const laneHeight = 18;
const axisHeight = 18;
const laneNameWidth = 240;
const lanesInView = 4;
const stateHeight = 5;

/** @typedef {{thread: number, period: number, buckets: Map<number, number>}} Lane */

class Timeline {
  /** @type {Lane[]} */ lanes = [];
  /** @type {Lane} */ sum = { thread: -1, period: 0, buckets: new Map() };
  /** The most period that one thread has in one bucket. */
  peak = 0;
  /** The bucket where a range began, and the one where it ends. */
  anchor = 0;
  head = 0;
  focusedLane = 0;
  dragging = false;
  /** @type {(gesture?: string) => void} */ onFilter = () => {};
  drags = 0;

  /** @param {ProfileData} data @param {ReturnType<Stacks["waitsByThread"]> | undefined} waits */
  constructor(data, waits) {
    this.data = data;
    this.waits = waits;
    byId("states").hidden = !waits;
    /** @type {Filter} */
    this.filter = { from: 0, to: data.bucket_count, threads: new Set() };
    const box = byId("timeline");
    this.view = new ScrollingCanvas(box, () => this.draw());
    this.view.canvas.addEventListener("pointerdown", (event) => this.press(event));
    this.view.canvas.addEventListener("pointermove", (event) => this.dragging && this.extendTo(this.bucketAt(event)));
    this.view.canvas.addEventListener("lostpointercapture", () => (this.dragging = false));
    box.addEventListener("keydown", (event) => this.handleKey(event));
    box.addEventListener("focus", () => this.draw());
    box.addEventListener("blur", () => this.draw());
    byId("clear-selection").addEventListener("click", () => {
      this.clear();
      box.focus();
    });
  }

  /** @param {Slice[]} slices */
  show(slices) {
    /** @type {Map<number, Lane>} */
    const lanes = new Map();
    this.sum = { thread: -1, period: 0, buckets: new Map() };
    this.peak = 0;
    for (const { thread, bucket, period } of slices) {
      const own = lanes.get(thread) ?? { thread, period: 0, buckets: new Map() };
      lanes.set(thread, own);
      for (const lane of [own, this.sum]) {
        lane.period += period;
        lane.buckets.set(bucket, (lane.buckets.get(bucket) ?? 0) + period);
      }
      this.peak = Math.max(this.peak, period);
    }
    // A selected thread with no samples of this event would leave nothing to show.
    for (const thread of this.filter.threads) if (!lanes.has(thread)) this.filter.threads.delete(thread);
    for (const thread of this.waits?.keys() ?? []) if (!lanes.has(thread)) lanes.set(thread, { thread, period: 0, buckets: new Map() });
    this.lanes = [...lanes.values()].sort((a, b) => b.period - a.period);
    this.focusedLane = 0;
    this.view.box.style.height = `${this.laneTop(Math.min(this.lanes.length, lanesInView + 0.5)) + 2}px`;
  }

  get isFiltered() {
    return this.hasRange || this.filter.threads.size > 0;
  }

  get hasRange() {
    return this.filter.to - this.filter.from < this.data.bucket_count;
  }

  /** The selection in words. */
  describe() {
    const { from, to, threads } = this.filter;
    const { bucket_ns: step } = this.data;
    const range = this.hasRange ? `${formatDuration(from * step)} to ${formatDuration(to * step)}` : "";
    return [range, threads.size > 0 ? formatCount(threads.size, "thread") : ""].filter(Boolean).join(", ");
  }

  clear() {
    this.filter = { from: 0, to: this.data.bucket_count, threads: new Set() };
    this.onFilter();
  }

  /** @param {number} bucket */
  extendTo(bucket) {
    this.head = clamp(bucket, 0, this.data.bucket_count - 1);
    const [from, to] = [Math.min(this.anchor, this.head), Math.max(this.anchor, this.head) + 1];
    if (from === this.filter.from && to === this.filter.to) return;
    Object.assign(this.filter, { from, to });
    this.onFilter(`range ${this.drags}`);
  }

  /** @param {number} index */
  toggleLane(index) {
    const lane = this.lanes[index];
    if (!lane) return;
    this.focusedLane = index;
    if (!this.filter.threads.delete(lane.thread)) this.filter.threads.add(lane.thread);
    this.onFilter();
  }

  /** @param {PointerEvent} event */
  press(event) {
    const { x, y } = this.view.locate(event);
    if (x >= laneNameWidth) {
      this.anchor = this.bucketAt(event);
      this.dragging = true;
      ++this.drags;
      this.view.canvas.setPointerCapture(event.pointerId);
      this.extendTo(this.anchor);
    } else if (y - this.view.box.scrollTop >= this.laneTop(0)) {
      this.toggleLane(Math.floor((y - this.laneTop(0)) / laneHeight));
    } else {
      this.filter.threads.clear();
      this.onFilter();
    }
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const sideways = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    const down = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    if (sideways && event.shiftKey) {
      this.extendTo(this.head + sideways);
    } else if (sideways) {
      this.anchor = this.head = clamp(this.head + sideways, 0, this.data.bucket_count - 1);
    } else if (down) {
      this.focusedLane = clamp(this.focusedLane + down, 0, this.lanes.length - 1);
      this.view.reveal(this.focusedLane * laneHeight, this.laneTop(this.focusedLane + 1));
    } else if (event.key === " " || event.key === "Enter") {
      this.toggleLane(this.focusedLane);
    } else {
      return;
    }
    event.preventDefault();
    this.draw();
  }

  /** @param {number} index */
  laneTop(index) {
    return axisHeight + (index + 1) * laneHeight;
  }

  /** @param {number} bucket */
  bucketLeft(bucket) {
    return laneNameWidth + (bucket * (this.view.box.clientWidth - laneNameWidth - 4)) / this.data.bucket_count;
  }

  /** @param {MouseEvent} event */
  bucketAt(event) {
    const bucket = (this.view.locate(event).x - laneNameWidth) / (this.bucketLeft(1) - laneNameWidth);
    return clamp(Math.floor(bucket), 0, this.data.bucket_count - 1);
  }

  /** @param {Lane} lane @param {number} top @param {number} peak */
  drawLane(lane, top, peak) {
    const { context } = this.view;
    const { from, to, threads } = this.filter;
    const thread = this.data.threads[lane.thread];
    const included = !thread || threads.size === 0 || threads.has(lane.thread);
    const [active, idle] = ["activity", "idle"].map(themeValue);
    const middle = top + laneHeight / 2;
    context.fillStyle = themeValue("accent-soft");
    if (threads.has(lane.thread)) context.fillRect(0, top, laneNameWidth, laneHeight);
    context.fillStyle = themeValue(included ? "text" : "muted");
    this.view.label(thread?.name ?? formatCount(this.lanes.length, "thread"), 12, middle, 112);
    context.fillStyle = themeValue("muted");
    context.textAlign = "right";
    if (thread) context.fillText(String(thread.tid), laneNameWidth - 62, middle);
    context.fillText(`${((100 * lane.period) / (this.sum.period || 1)).toFixed(1)}%`, laneNameWidth - 10, middle);
    context.textAlign = "left";
    context.fillStyle = themeValue("line");
    context.fillRect(laneNameWidth, top + laneHeight - 1, this.bucketLeft(this.data.bucket_count) - laneNameWidth, 1);
    const floor = laneHeight - 1 - (thread && this.waits ? stateHeight + 1 : 0);
    if (thread?.life) this.drawStates(lane.thread, thread.life, top + laneHeight - 1);
    for (const [bucket, period] of lane.buckets) {
      const height = Math.max(1, ((floor - 2) * period) / peak);
      const [left, right] = [bucket, bucket + 1].map((edge) => Math.round(this.bucketLeft(edge)));
      context.fillStyle = included && bucket >= from && bucket < to ? active : idle;
      context.fillRect(left, top + floor - height, Math.max(1, right - left), height);
    }
  }

  /**
   * A strip in which each bucket is shared out among blocked, runnable and running.
   * @param {number} thread
   * @param {[number, number]} life
   * @param {number} bottom
   */
  drawStates(thread, [start, end], bottom) {
    const { context } = this.view;
    const { bucket_ns: step, bucket_count: count } = this.data;
    const colours = ["blocked", "runnable", "running"].map(themeValue);
    for (let bucket = Math.floor(start / step); bucket < Math.min(count, end / step); ++bucket) {
      const [blocked, runnable] = this.waits?.get(thread)?.get(bucket) ?? [0, 0];
      const alive = Math.max(blocked + runnable, Math.min(end, (bucket + 1) * step) - Math.max(start, bucket * step));
      const [left, right] = [bucket, bucket + 1].map((edge) => Math.round(this.bucketLeft(edge)));
      let y = bottom;
      [blocked, runnable, alive - blocked - runnable].forEach((time, state) => {
        context.fillStyle = colours[state];
        context.fillRect(left, (y -= (stateHeight * time) / alive), Math.max(1, right - left), (stateHeight * time) / alive);
      });
    }
  }

  /** @param {number} top */
  drawAxis(top) {
    const { context, box } = this.view;
    const { bucket_ns: bucketNs, bucket_count: count } = this.data;
    context.fillStyle = themeValue("muted");
    if (bucketNs === 0) return context.fillText("The samples have no times.", laneNameWidth, top + axisHeight / 2 + 1);
    const step = roundStep((bucketNs * count * 90) / Math.max(90, box.clientWidth - laneNameWidth));
    for (let time = 0; time < bucketNs * count; time += step) {
      const x = Math.round(this.bucketLeft(time / bucketNs));
      context.fillRect(x, top + 4, 1, axisHeight - 6);
      if (x + 50 < box.clientWidth) context.fillText(formatDuration(time), x + 4, top + axisHeight / 2 + 1);
    }
  }

  draw() {
    const context = this.view.begin(this.laneTop(this.lanes.length));
    const { scrollTop, clientWidth, clientHeight } = this.view.box;
    const first = Math.floor(scrollTop / laneHeight);
    this.lanes.slice(first, first + lanesInView + 2).forEach((lane, index) => this.drawLane(lane, this.laneTop(first + index), this.peak));
    context.fillStyle = themeValue("panel");
    context.fillRect(0, scrollTop, clientWidth, this.laneTop(0));
    this.drawAxis(scrollTop);
    this.drawLane(this.sum, scrollTop + axisHeight, Math.max(...this.sum.buckets.values()));

    context.strokeStyle = themeValue("accent");
    if (this.hasRange) {
      const [left, right] = [this.filter.from, this.filter.to].map((edge) => Math.round(this.bucketLeft(edge)));
      context.fillStyle = themeValue("accent-soft");
      context.fillRect(left, scrollTop, right - left, clientHeight);
      context.strokeRect(left + 0.5, scrollTop - 1, right - left - 1, clientHeight + 2);
    }
    if (this.view.box.matches(":focus-visible")) {
      context.strokeRect(this.bucketLeft(this.head + 0.5), scrollTop, 0, clientHeight);
      context.strokeRect(2.5, this.laneTop(this.focusedLane) + 0.5, laneNameWidth - 5, laneHeight - 1);
    }
  }
}
