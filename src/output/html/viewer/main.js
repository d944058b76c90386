// Reads the embedded data, states the ledger's verdict and starts the right page.

/**
 * @typedef {{code: string, message: string, remedy: string}} Warning
 * @typedef {{title: string, subtitle: string, warnings: Warning[], exit_status: number | null, profile?: ProfileData, counts?: CountsData}} PageData
 */

/** @param {PageData} data */
function showVerdict({ warnings, exit_status: status }) {
  const verdict = /** @type {HTMLDetailsElement} */ (byId("verdict"));
  const [summary, list] = verdict.children;
  verdict.classList.toggle("warned", warnings.length > 0 || Boolean(status));
  verdict.open = warnings.length === 1;
  summary.textContent = warnings.length > 0
    ? `Read with care: the ledger has ${formatCount(warnings.length, "warning")} (${[...new Set(warnings.map(({ code }) => code))].join(", ")})`
    : "The ledger is clean: nothing was lost, estimated or left unresolved";
  if (status) summary.prepend(`The command failed, with status ${status}. `);
  for (const { message, remedy } of warnings) list.append(element("li", "", message, element("span", "remedy", remedy && ` → ${remedy}`)));
  if (warnings.length === 0) list.append(element("li", "", "The measurement raised no warnings."));
}

function start() {
  /** @type {PageData} */
  const data = JSON.parse(byId("data").textContent ?? "");
  const theme = document.documentElement.dataset;
  const usualTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.title = `${data.title} – Hodoscope`;
  byId("title").textContent = data.title;
  byId("subtitle").textContent = byId("subtitle").title = data.subtitle;
  showVerdict(data);
  if (data.counts) showCounts(data.counts);
  const page = data.profile && new ProfilePage(data.profile);
  const address = new Address(
    () => ({ ...page?.save(), theme: theme.theme === usualTheme ? "" : theme.theme ?? "" }),
    (view) => {
      theme.theme = ["dark", "light"].find((name) => name === view.get("theme")) ?? usualTheme;
      page?.restore(view);
    });
  if (page) page.onChange = (gesture) => address.remember(gesture);

  const switchTheme = () => {
    theme.theme = theme.theme === "dark" ? "light" : "dark";
    page?.redraw();
    address.remember();
  };
  byId("theme").addEventListener("click", switchTheme);
  /** @type {Record<string, (() => void) | undefined>} */
  const shortcuts = { t: switchTheme, i: () => page?.invert(), n: () => page?.nextMatch(1), "/": () => page?.search.focus(), escape: () => page?.stepBack() };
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
