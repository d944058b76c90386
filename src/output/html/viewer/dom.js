// Elements, numbers and canvases. Text from a recording only ever enters the page as text nodes.

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no element '${id}'`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} name A custom property of style.css, without its dashes. */
function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

const wholeNumbers = new Intl.NumberFormat("en-US");
const roundedNumbers = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const compactNumbers = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
function formatNumber(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return wholeNumbers.format(Math.round(value));
  return roundedNumbers.format(value);
}

/** @param {number} count @param {string} noun */
function formatCount(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
function formatPercent(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(2)}%`;
}

/** @param {number} ns */
function formatDuration(ns) {
  if (ns === 0) return "0";
  const step = clamp(Math.floor(Math.log10(Math.abs(ns)) / 3), 0, 3);
  return `${roundedNumbers.format(ns / 1000 ** step)} ${["ns", "µs", "ms", "s"][step]}`;
}

/** @param {number} value @param {string} unit */
function formatQuantity(value, unit) {
  return unit === "ns" ? formatDuration(value) : `${formatNumber(value)} ${unit}`.trim();
}

/**
 * The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** A canvas that fills a scrolling box and draws only what is in view, so that its content may be of any height. */
class ScrollingCanvas {
  /** @param {HTMLElement} box @param {() => void} draw */
  constructor(box, draw) {
    this.box = box;
    this.canvas = element("canvas", "");
    this.content = element("div", "", this.canvas);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    box.append(this.content);
    box.addEventListener("scroll", draw);
    new ResizeObserver(draw).observe(box);
  }

  /**
   * Clears the view and returns a context in the content's coordinates.
   * @param {number} contentHeight
   */
  begin(contentHeight) {
    const { clientWidth, clientHeight } = this.box;
    this.content.style.height = `${Math.max(contentHeight, clientHeight)}px`;
    this.canvas.style.width = `${clientWidth}px`;
    this.canvas.style.height = `${clientHeight}px`;
    this.canvas.width = Math.round(clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(clientHeight * devicePixelRatio);
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.translate(0, -this.box.scrollTop);
    this.context.textBaseline = "middle";
    this.context.font = `11px ${themeValue("mono")}`;
    this.characterWidth = this.context.measureText("m").width;
    return this.context;
  }

  characterWidth = 7;

  /**
   * Draws as much of the text as fits.
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  label(text, x, y, width) {
    const room = Math.floor(width / this.characterWidth);
    if (room >= Math.min(3, text.length)) {
      this.context.fillText(text.length <= room ? text : `${text.slice(0, room - 1)}…`, x, y, width);
    }
  }

  /**
   * The pointer's place in the content.
   * @param {MouseEvent} event
   */
  locate(event) {
    const bounds = this.canvas.getBoundingClientRect();
    return { x: event.clientX - bounds.left, y: event.clientY - bounds.top + this.box.scrollTop };
  }

  /**
   * Scrolls no further than needed to show a band of the content.
   * @param {number} top
   * @param {number} bottom
   */
  reveal(top, bottom) {
    this.box.scrollTop = clamp(this.box.scrollTop, bottom - this.box.clientHeight, top);
  }
}
