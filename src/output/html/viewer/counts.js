// The page for saved counts: tables, distributions and plots over time. html_counts.cpp writes the data.

/**
 * @typedef {{title: string, unit: string, p99: number, bins: [low: number, high: number, count: number][]}} HistogramData
 * @typedef {{title: string, points: [timeNs: number, value: number | null][]}} SeriesData
 * @typedef {{tables: TableData[], histograms: HistogramData[], series: SeriesData[]}} CountsData
 * @typedef {{x: number, y: number, text: string}} PlotMark A place that the pointer or the arrow keys can read out.
 */

const plot = { width: 440, height: 170, left: 56, right: 424, top: 10, bottom: 148 };
const widestLabel = 80;

/** @param {string} tag @param {Record<string, string | number>} attributes */
function svgElement(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/** @param {number} value @param {string} unit */
function formatTick(value, unit) {
  return unit === "ns" ? formatDuration(value) : compactNumbers.format(value);
}

/**
 * Grid lines from zero to past every value, and the function that places a value.
 * @param {number[]} values
 * @param {string} unit
 */
function valueAxis(values, unit) {
  const [least, most] = values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [0, 0]);
  const step = roundStep((most - least || 1) / 4);
  const [first, last] = [Math.floor(least / step), Math.ceil(most / step) || 1];
  /** @param {number} value */
  const yOf = (value) => plot.bottom - ((value / step - first) / (last - first)) * (plot.bottom - plot.top);
  const shapes = [];
  for (let tick = first; tick <= last; ++tick) {
    const y = yOf(tick * step);
    shapes.push(svgElement("line", { class: "grid", x1: plot.left, x2: plot.right, y1: y, y2: y }));
    shapes.push(svgElement("text", { x: plot.left - 6, y: y + 4, "text-anchor": "end" }, formatTick(tick * step, unit)));
  }
  return { shapes, yOf };
}

/** @param {number} x @param {string} text */
function bottomLabel(x, text) {
  return svgElement("text", { x, y: plot.bottom + 15, "text-anchor": "middle" }, text);
}

/** @param {string} title @param {SVGElement[]} shapes @param {PlotMark[]} marks */
function figure(title, shapes, marks) {
  const readout = element("output", "muted");
  const cursor = svgElement("circle", { class: "cursor", r: 0 });
  const svg = svgElement("svg", { viewBox: `0 0 ${plot.width} ${plot.height}`, tabindex: 0, role: "img", "aria-label": title });
  svg.append(...shapes, cursor);
  let current = -1;
  /** @param {number} index */
  const point = (index) => {
    const mark = marks[(current = clamp(index, 0, marks.length - 1))];
    if (!mark) return;
    Object.entries({ cx: mark.x, cy: mark.y, r: 3.5 }).forEach(([name, value]) => cursor.setAttribute(name, String(value)));
    readout.textContent = mark.text;
  };
  svg.addEventListener("pointermove", (event) => {
    const bounds = svg.getBoundingClientRect();
    const x = ((event.clientX - bounds.left) * plot.width) / bounds.width;
    point(marks.reduce((best, mark, index) => (Math.abs(mark.x - x) < Math.abs(marks[best].x - x) ? index : best), 0));
  });
  svg.addEventListener("keydown", (event) => {
    if (event.key === "ArrowRight" || event.key === "ArrowLeft") point(current + (event.key === "ArrowRight" ? 1 : -1));
  });
  return element("figure", "", element("figcaption", "", element("b", "", title), readout), svg);
}

/**
 * Spreads the saved bins, which leave out the empty ones, over a logarithmic axis with no gaps.
 * @param {HistogramData["bins"]} saved
 */
function evenBins(saved) {
  const [least, most] = [saved[0][0], saved[saved.length - 1][0]];
  const perOctave = clamp(2 ** Math.floor(Math.log2(48 / Math.log2((most + 1) / (least + 1)))), 1, 8);
  /** @param {number} value */
  const placeOf = (value) => Math.floor(Math.log2(value + 1) * perOctave);
  /** @param {number} place */
  const startOf = (place) => Math.ceil(2 ** (place / perOctave) - 1);
  /** @type {HistogramData["bins"]} */
  const bins = [];
  for (let place = placeOf(least); place <= placeOf(most); ++place) bins.push([startOf(place), startOf(place + 1) - 1, 0]);
  for (const [low, high, count] of saved) {
    const bin = bins[placeOf(low) - placeOf(least)];
    if (!bin) continue;
    bin[1] = Math.max(bin[1], high);
    bin[2] += count;
  }
  return bins.filter(([low, high]) => low <= high);
}

/** @param {HistogramData} histogram */
function histogramFigure({ title, unit, p99, bins: saved }) {
  const bins = evenBins(saved);
  const { shapes, yOf } = valueAxis(bins.map(([, , count]) => count), "");
  const width = (plot.right - plot.left) / Math.max(bins.length, 12);
  const marks = bins.map(([low, high, count], index) => {
    const [x, y] = [plot.left + index * width, Math.min(yOf(count), plot.bottom - Math.sign(count))];
    shapes.push(svgElement("rect", { class: "bin", x, y, width: width * 0.9, height: plot.bottom - y }));
    if (index % Math.ceil(widestLabel / width) === 0 && x + widestLabel / 2 <= plot.width) shapes.push(bottomLabel(x, formatTick(low, unit)));
    return { x: x + width * 0.45, y, text: `${formatQuantity(low, unit)} to ${formatQuantity(high, unit)}: ${formatCount(count, "call")}` };
  });
  const x = plot.left + (Math.max(0, bins.filter(([low]) => low <= p99).length - 1) + 0.45) * width;
  const side = x > plot.width / 2 ? { x: x - 4, "text-anchor": "end" } : { x: x + 4, "text-anchor": "start" };
  shapes.push(svgElement("line", { class: "tail", x1: x, x2: x, y1: plot.top, y2: plot.bottom }));
  shapes.push(svgElement("text", { class: "tail-label", y: plot.top + 10, ...side }, `p99 ${formatTick(p99, unit)}`));
  return figure(title, shapes, marks);
}

/**
 * An interval without a value is a gap in the line, never a zero.
 * @param {SeriesData} series
 */
function seriesFigure({ title, points }) {
  const { shapes, yOf } = valueAxis(points.map(([, value]) => value ?? 0), "");
  const end = points.at(-1)?.[0] || 1;
  /** @param {number} time */
  const xOf = (time) => plot.left + (time / end) * (plot.right - plot.left);
  for (let time = 0; time <= end; time += roundStep(end / 5)) shapes.push(bottomLabel(xOf(time), formatDuration(time)));
  /** @type {PlotMark[]} */
  const marks = [];
  let path = "";
  points.forEach(([time, value], index) => {
    if (value === null) return;
    const [x, y] = [xOf(time), yOf(value)];
    path += index === 0 || points[index - 1][1] === null ? `M${x} ${y}h0` : `L${x} ${y}`;
    marks.push({ x, y, text: `${formatNumber(value)} at ${formatDuration(time)}` });
  });
  return figure(title, [...shapes, svgElement("path", { class: "curve", d: path })], marks);
}

/**
 * Thousands of threads give thousands of plots, so they are drawn a page at a time.
 * @template {{title: string}} Item
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 */
function plotGrid(items, draw) {
  const grid = element("div", "plots");
  const more = element("button", "more", "Show more");
  /** @type {Map<Item, HTMLElement>} */
  const drawn = new Map();
  /** @param {Item} item */
  const add = (item) => {
    const made = drawn.get(item) ?? grid.appendChild(draw(item));
    drawn.set(item, made);
    more.hidden = drawn.size === items.length;
    return made;
  };
  const addPage = () => items.filter((item) => !drawn.has(item)).slice(0, 24).forEach(add);
  more.addEventListener("click", addPage);
  addPage();
  /** @param {Value | undefined} title */
  const reveal = (title) => {
    const item = items.find((one) => one.title === title);
    if (item) add(item).querySelector("svg")?.focus();
  };
  return { box: element("div", "", grid, more), reveal };
}

/** @param {CountsData} data */
function showCounts({ tables, histograms, series }) {
  const page = byId("counts");
  page.hidden = false;
  const distributions = plotGrid(histograms, histogramFigure);
  for (const table of tables) page.append(tableSection(table, (link) => distributions.reveal(link.plot)));
  if (series.length > 0) page.append(section("Over time", "", plotGrid(series, seriesFigure).box));
  if (histograms.length > 0) page.append(section("Distributions", "The worst tails first. What is always 0 has no plot.", distributions.box));
}
