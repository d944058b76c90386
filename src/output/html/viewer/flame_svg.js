// Zoom and search for the SVG flame graph, which reads well without them. flame_graph.cpp draws it.
{
  const [imageWidth, margin, letterWidth, inset] = [1200, 10, 6.7, 3];
  const graphWidth = imageWidth - 2 * margin;
  const container = /** @type {Element} */ (document.querySelector("#boxes"));
  const details = /** @type {Element} */ (document.querySelector("#details"));
  const searchControl = /** @type {Element} */ (document.querySelector("#search"));
  const boxes = [...container.querySelectorAll("g")].map((group) => {
    const [title, rect] = group.children;
    const [x, y, width] = ["x", "y", "width"].map((name) => Number(rect.getAttribute(name)));
    return { group, rect, x, y, width, title: title.textContent ?? "" };
  });
  /** @typedef {typeof boxes[number]} SvgBox */

  /** @param {SvgBox} box @param {number} x @param {number} width */
  const place = (box, x, width) => {
    box.rect.setAttribute("x", String(x));
    box.rect.setAttribute("width", String(width));
    box.group.querySelector("text")?.remove();
    const room = Math.floor((width - 2 * inset) / letterWidth);
    if (room < 3) return;
    const label = box.group.dataset.label ?? "";
    const text = box.group.appendChild(document.createElementNS(box.group.namespaceURI, "text"));
    text.setAttribute("x", String(x + inset));
    text.setAttribute("y", String(box.y + 11));
    text.textContent = label.length <= room ? label : `${label.slice(0, room - 1)}…`;
  };

  /** @param {SvgBox} inner @param {SvgBox} outer */
  const liesWithin = (inner, outer) => Math.abs(inner.x + inner.width / 2 - outer.x - outer.width / 2) < outer.width / 2;

  /** @param {SvgBox} target */
  const zoom = (target) => {
    const scale = graphWidth / target.width;
    for (const box of boxes) {
      const isCaller = Math.abs(box.y - boxes[0].y) < Math.abs(target.y - boxes[0].y);
      const shown = isCaller ? liesWithin(target, box) : liesWithin(box, target);
      box.group.style.display = shown ? "" : "none";
      box.group.style.opacity = isCaller ? "0.55" : "";
      if (shown && isCaller) place(box, margin, graphWidth);
      else if (shown) place(box, margin + (box.x - target.x) * scale, box.width * scale);
    }
  };

  /** The share of the stacks that have a matching name, from the whole tree: most boxes are too narrow to be drawn. */
  const shareOf = () => {
    const tree = /** @type {SVGElement} */ (document.querySelector("#tree"));
    const matches = (tree.textContent ?? "").toLowerCase().split("\n").map((name) => name.includes(query));
    const next = numberReader(tree.dataset.nodes ?? "");
    const [whole, count] = [next(), next()];
    let [matched, depth, period, matchDepth] = [0, 0, 0, Infinity];
    for (let node = 0; node < count; ++node) {
      const packed = next();
      depth += 1 - (packed & 1 ? next() : 0);
      if (packed & 2) period = next();
      // Nodes are in preorder, and a match inside an earlier one adds nothing.
      if (depth <= matchDepth) matchDepth = matches[packed >> 2] ? depth : Infinity;
      if (depth === matchDepth) matched += period;
    }
    return matched / whole;
  };

  let query = "";
  const search = () => mark((prompt("Search for functions whose name contains:") ?? "").toLowerCase());

  /** @param {string} wanted */
  const mark = (wanted) => {
    query = wanted;
    for (const box of boxes.slice(1)) {
      const name = box.title.slice(0, box.title.lastIndexOf(" ("));
      box.group.classList.toggle("match", query !== "" && name.toLowerCase().includes(query));
    }
    searchControl.textContent = query ? `${(100 * shareOf()).toFixed(2)}% match. Search (/)` : "Search (/)";
  };

  /** @param {Event} event */
  const boxOf = (event) => boxes.find((box) => box.group === /** @type {Element} */ (event.target).parentNode);
  container.addEventListener("click", (event) => zoom(boxOf(event) ?? boxes[0]));
  container.addEventListener("mouseover", (event) => (details.textContent = boxOf(event)?.title ?? ""));
  searchControl.addEventListener("click", search);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") query ? mark("") : zoom(boxes[0]);
    if (event.key === "/") search();
  });
}
