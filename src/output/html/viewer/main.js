// Reads the embedded data, states the ledger's verdict and starts the right page.

/**
 * @typedef {{code: string, message: string, remedy: string}} Warning
 * @typedef {{title: string, subtitle: string, warnings: Warning[], profile?: ProfileData, counts?: CountsData}} PageData
 */

/** @param {Warning[]} warnings */
function showVerdict(warnings) {
  const verdict = /** @type {HTMLDetailsElement} */ (byId("verdict"));
  const [summary, list] = verdict.children;
  verdict.classList.toggle("warned", warnings.length > 0);
  verdict.open = warnings.length > 0 && warnings.length <= 3;
  summary.textContent = warnings.length > 0
    ? `Read with care: the ledger has ${formatCount(warnings.length, "warning")} (${warnings.map(({ code }) => code).join(", ")})`
    : "The ledger is clean: nothing was lost, estimated or left unresolved";
  for (const { message, remedy } of warnings) list.append(element("li", "", message, element("span", "remedy", remedy && ` → ${remedy}`)));
  if (warnings.length === 0) list.append(element("li", "", "The measurement raised no warnings."));
}

function start() {
  /** @type {PageData} */
  const data = JSON.parse(byId("data").textContent ?? "");
  const theme = document.documentElement.dataset;
  theme.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.title = `${data.title} – Hodoscope`;
  byId("title").textContent = data.title;
  byId("subtitle").textContent = byId("subtitle").title = data.subtitle;
  showVerdict(data.warnings);
  if (data.counts) showCounts(data.counts);
  const page = data.profile && new ProfilePage(data.profile);

  const switchTheme = () => {
    theme.theme = theme.theme === "dark" ? "light" : "dark";
    page?.redraw();
  };
  byId("theme").addEventListener("click", switchTheme);
  /** @type {Record<string, (() => void) | undefined>} */
  const shortcuts = { t: switchTheme, i: () => page?.invert(), "/": () => page?.search.focus(), escape: () => page?.stepBack() };
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const action = shortcuts[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || (typing && event.key !== "Escape")) return;
    event.preventDefault();
    action();
  });
  document.body.dataset.usableMs = performance.now().toFixed(0);
}

start();
