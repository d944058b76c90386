// The flame graph. Boxes are made only when wide enough to see, so its cost follows the screen and not the profile.

const flameRowHeight = 17;
const narrowestBox = 0.6;
/** How many callers of a zoomed box have rows of their own. The root stands for the rest. */
const callersInView = 2;

class FlameBox {
  period = 0;
  /** Where the box starts, in period from the left edge of the whole graph. */
  start = 0;
  /** @type {number[]} The stack nodes that it stands for. */ nodes = [];
  /** @type {number[]} In an inverted graph, the period that each of them carries. */ periods = [];
  /** @type {FlameBox[] | undefined} */ children;

  /** @param {number} frame @param {FlameBox | undefined} parent */
  constructor(frame, parent) {
    this.frame = frame;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }
}

/** @param {Stacks} stacks @param {FlameBox} box */
function calleeBoxes(stacks, box) {
  const boxes = [];
  for (let node = box.nodes[0] + 1; node < stacks.end[box.nodes[0]]; node = stacks.end[node]) {
    if (stacks.total[node] === 0) continue;
    const child = new FlameBox(stacks.frame[node], box);
    child.period = stacks.total[node];
    child.nodes.push(node);
    boxes.push(child);
  }
  return boxes;
}

/**
 * The root of an inverted graph has one node, and stands for the stacks that pass through it.
 * @param {Stacks} stacks
 * @param {FlameBox} box
 */
function callerBoxes(stacks, box) {
  /** @type {Map<number, FlameBox>} */
  const boxes = new Map();
  /** @param {number} node @param {number} period */
  const add = (node, period) => {
    if (node === 0 || period === 0) return;
    let child = boxes.get(stacks.frame[node]);
    if (!child) boxes.set(stacks.frame[node], (child = new FlameBox(stacks.frame[node], box)));
    child.period += period;
    child.nodes.push(node);
    child.periods.push(period);
  };
  if (box.parent) box.nodes.forEach((node, index) => add(stacks.parent[node], box.periods[index]));
  else for (let node = box.nodes[0]; node < stacks.end[box.nodes[0]]; ++node) if (stacks.self[node] > 0) add(stacks.hostOf(node), stacks.self[node]);
  return [...boxes.values()].sort((a, b) => b.period - a.period);
}

class FlameGraph {
  root = new FlameBox(rootFrame, undefined);
  zoomed = this.root;
  cursor = this.root;
  inverted = false;
  /** @type {number[]} While inverted, the path that was zoomed to before, whose stacks alone are shown. */ scope = [];
  laidOutWidth = 0;
  /** The callers that have no rows. */
  folded = 0;
  chosenFrame = rootFrame;
  /** @type {Uint8Array | undefined} Flags of the frames that match the search. */ matches;
  /** @type {Map<number, boolean> | undefined} If colours show changes: whether each frame that changed grew. */ changes;
  /** @type {FlameBox[][]} The boxes wide enough to see, from the top. */ rows = [];
  /** @type {(frame: number) => void} */ onChoose = () => {};
  /** @type {() => void} Called when the user has zoomed. */ onZoom = () => {};

  /** @param {Stacks} stacks */
  constructor(stacks) {
    this.stacks = stacks;
    const box = byId("flame");
    this.resetButton = /** @type {HTMLButtonElement} */ (byId("reset-zoom"));
    this.resetButton.addEventListener("click", () => {
      this.reset();
      box.focus();
    });
    this.view = new ScrollingCanvas(box, () => this.draw());
    box.addEventListener("mousemove", (event) => this.point(this.boxAt(event) ?? this.cursor));
    box.addEventListener("click", (event) => this.open(this.boxAt(event)));
    box.addEventListener("keydown", (event) => this.handleKey(event));
  }

  get isZoomed() {
    return this.zoomed !== this.root || this.scope.length > 0;
  }

  /** The frames from the root to the zoomed box. */
  get path() {
    const path = [];
    for (let box = this.zoomed; box.parent; box = box.parent) path.push(box.frame);
    return path.reverse();
  }

  /** Starts again from new weights, and zooms along a path as far as that exists. */
  rebuild(path = this.path) {
    const { stacks } = this;
    let node = 0;
    for (const frame of this.scope) {
      let child = node + 1;
      while (child < stacks.end[node] && stacks.frame[child] !== frame) child = stacks.end[child];
      if (child >= stacks.end[node] || stacks.total[child] === 0) break;
      node = child;
    }
    this.scope = stacks.pathTo(node);
    this.root = new FlameBox(rootFrame, undefined);
    this.root.period = stacks.total[node];
    this.root.nodes.push(node);
    let target = this.root;
    for (const frame of path) {
      const child = this.childrenOf(target).find((box) => box.frame === frame);
      if (!child) break;
      target = child;
    }
    byId("invert").setAttribute("aria-pressed", String(this.inverted));
    this.zoom(target);
  }

  reset() {
    this.scope = [];
    this.rebuild([]);
    this.onZoom();
  }

  /** Stays with what was zoomed to: its stacks, or on the way back, the heaviest place of the zoomed caller. */
  invert() {
    const { zoomed, scope } = this;
    if (!this.inverted) {
      [this.inverted, this.scope] = [true, this.path];
      return this.rebuild([]);
    }
    [this.inverted, this.scope] = [false, []];
    const heaviest = zoomed.periods.reduce((best, period, index) => (period > zoomed.periods[best] ? index : best), 0);
    this.rebuild(zoomed.parent ? this.stacks.pathTo(zoomed.nodes[heaviest]) : scope);
  }

  /**
   * Zooms to a node, however narrow it is.
   * @param {number} node
   */
  goTo(node) {
    [this.inverted, this.scope] = [false, []];
    this.rebuild(this.stacks.pathTo(node));
  }

  /** @param {FlameBox} box */
  rowOf(box) {
    return Math.max(0, box.depth - this.folded);
  }

  /** @param {FlameBox} box */
  nameOf(box) {
    const { frames } = this.stacks;
    if (box.parent) return frames.shortName(box.frame);
    const whole = this.scope.length > 0 ? `all under ${frames.shortName(this.scope[this.scope.length - 1])}` : "all";
    return this.folded > 0 ? `${whole}, and ${formatCount(this.folded, "more level")}` : whole;
  }

  /** @param {FlameBox} box */
  childrenOf(box) {
    if (!box.children) {
      box.children = (this.inverted ? callerBoxes : calleeBoxes)(this.stacks, box);
      let start = box.start;
      for (const child of box.children) {
        child.start = start;
        start += child.period;
      }
    }
    return box.children;
  }

  /** @param {FlameBox} box */
  zoom(box) {
    this.zoomed = box;
    this.resetButton.disabled = !this.isZoomed;
    this.layOut();
    this.point(box, true);
    this.view.box.scrollTop = 0;
  }

  /** @param {FlameBox | undefined} box */
  open(box) {
    if (!box) return;
    this.zoom(box);
    if (box.parent) this.onChoose(box.frame);
    this.onZoom();
  }

  /**
   * Moves the cursor and describes the box under it.
   * @param {FlameBox} box
   */
  point(box, always = false) {
    if (box === this.cursor && !always) return;
    this.cursor = box;
    const { frames, event } = this.stacks;
    const inlined = frames.kind(box.frame) === FrameKind.inlined ? "inlined" : "";
    const facts = [formatQuantity(box.period, event.unit), frames.module(box.frame), inlined].filter(Boolean);
    byId("frame-details").replaceChildren(
      element("b", "", formatPercent(box.period, this.stacks.whole)),
      element("span", "muted", ` · ${facts.join(" · ")} · `),
      element("code", "", frames.fullName(box.frame)));
    this.draw();
  }

  /**
   * Left edge and width in pixels; the ancestors of the zoomed box span the view.
   * @param {FlameBox} box
   */
  extent(box) {
    const width = this.laidOutWidth;
    if (box.depth <= this.zoomed.depth) return [0, width];
    const scale = width / this.zoomed.period;
    return [(box.start - this.zoomed.start) * scale, box.period * scale];
  }

  layOut() {
    this.laidOutWidth = this.view.box.clientWidth;
    this.rows = [];
    this.folded = Math.max(0, this.zoomed.depth - 1 - callersInView);
    for (let box = this.zoomed.parent; box; box = box.parent) this.rows[this.rowOf(box)] = [box];
    const least = (this.zoomed.period * narrowestBox) / this.laidOutWidth;
    for (let row = [this.zoomed]; row.length > 0; ) {
      this.rows.push(row);
      row = row.flatMap((box) => this.childrenOf(box).filter((child) => child.period >= least));
    }
  }

  /** Warm for user code, paler where inlined, blue for the kernel; a name always has the same shade. */
  palette() {
    const { frames } = this.stacks;
    const [match, dimmed, idle, grew, shrank] = ["match", "dimmed", "idle", "grew", "shrank"].map(themeValue);
    const [saturation, lightness] = ["frame-saturation", "frame-lightness"].map((name) => Number(themeValue(name)));
    return (/** @type {number} */ frame) => {
      if (this.matches) return this.matches[frame] ? match : dimmed;
      if (this.changes) return !this.changes.has(frame) ? dimmed : this.changes.get(frame) ? grew : shrank;
      const kind = frames.kind(frame);
      if (kind === FrameKind.marker) return idle;
      const shade = (Math.imul(frame + 1, 0x9e3779b1) >>> 28) / 16;
      if (kind === FrameKind.kernel) return `hsl(${198 + 24 * shade} ${saturation - 14}% ${lightness + 2}%)`;
      if (kind === FrameKind.inlined) return `hsl(${40 + 12 * shade} ${saturation - 14}% ${lightness + 4 * shade - 2}%)`;
      return `hsl(${8 + 26 * shade} ${saturation}% ${lightness}%)`;
    };
  }

  draw() {
    if (this.laidOutWidth !== this.view.box.clientWidth) this.layOut();
    const context = this.view.begin(this.rows.length * flameRowHeight);
    const colourOf = this.palette();
    const [ink, faint, accent] = ["frame-text", "dimmed", "accent"].map(themeValue);
    const { scrollTop, clientHeight } = this.view.box;
    const firstRow = Math.max(0, Math.floor(scrollTop / flameRowHeight) - 1);
    const inView = this.rows.slice(firstRow, Math.ceil((scrollTop + clientHeight) / flameRowHeight));
    for (const box of inView.flat()) {
      const [x, width] = this.extent(box);
      const y = this.rowOf(box) * flameRowHeight;
      context.globalAlpha = box.depth < this.zoomed.depth ? 0.55 : 1;
      // Under the children, so that those too narrow to draw do not look like the box's own time.
      const last = box.depth < this.zoomed.depth ? undefined : box.children?.at(-1);
      context.fillStyle = faint;
      if (last) context.fillRect(x, y + flameRowHeight, (width * (last.start + last.period - box.start)) / box.period - 1, flameRowHeight - 1);
      context.fillStyle = colourOf(box.frame);
      context.fillRect(x, y, width > 3 ? width - 1 : width, flameRowHeight - 1);
      context.fillStyle = accent;
      if (box.parent && box.frame === this.chosenFrame) context.fillRect(x, y + flameRowHeight - 4, Math.max(width - 1, 2), 3);
      if (width < 20) continue;
      const name = this.nameOf(box);
      const fits = name.length * this.view.characterWidth <= width - 7;
      context.fillStyle = ink;
      this.view.label(fits ? name : name.replace(/^([^<:]*(<[^<>]*>)?::)+/, ""), x + 4, y + flameRowHeight / 2, width - 7);
    }
    const [x, width] = this.extent(this.cursor);
    context.globalAlpha = 1;
    context.strokeStyle = themeValue("text");
    if (this.cursor.parent) context.strokeRect(x + 0.5, this.rowOf(this.cursor) * flameRowHeight + 0.5, Math.max(1, width - 2), flameRowHeight - 2);
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const { x, y } = this.view.locate(event);
    return this.rows[Math.floor(y / flameRowHeight)]?.find((box) => {
      const [left, width] = this.extent(box);
      return x >= left && x < left + width;
    });
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const { cursor } = this;
    const row = this.rows[this.rowOf(cursor)] ?? [];
    const below = (this.rows[this.rowOf(cursor) + 1] ?? []).filter((box) => box.parent === cursor || !cursor.parent);
    /** @type {Record<string, FlameBox | undefined>} */
    const moves = {
      ArrowUp: this.rowOf(cursor) === 1 ? this.root : cursor.parent,
      ArrowDown: below.sort((a, b) => b.period - a.period)[0],
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
    };
    if (event.key === "Enter") this.open(cursor);
    else if (event.key === "Backspace") this.open(this.zoomed.parent ?? this.root);
    else if (event.key in moves) this.point(moves[event.key] ?? cursor);
    else return;
    event.preventDefault();
    this.view.reveal(this.rowOf(this.cursor) * flameRowHeight, (this.rowOf(this.cursor) + 1) * flameRowHeight);
  }
}
