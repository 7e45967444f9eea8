// The selection, and all that sets or shows it: the detail panel, the loops, the header and the keys.

const LOOPS_AT_ONCE = 100;
const listing = new Listing(select);
const graph = new Graph(select);

/** By row: the waits that say something of it. */
const mentions = new Map();
for (const wait of data.waits) {
  for (const [role, row] of wait.paragraphs.flatMap(([, remarks]) => remarks)) {
    if (row < 0 || role === "note") continue;
    if (!mentions.has(row)) mentions.set(row, new Map());
    mentions.get(row).set(wait.row, role);
  }
}

function select(wanted) {
  const row = Math.max(0, Math.min(wanted, data.text.length - 1));
  const wait = waitAt.get(row);
  const paragraphs = wait ? wait.paragraphs : paragraphsOfLine(row);
  const roles = new Map();
  for (const [role, at] of paragraphs.flatMap(([, remarks]) => remarks)) {
    if (at >= 0 && !roles.has(at)) roles.set(at, role);
  }
  listing.select(row, roles);
  graph.follow(row);
  showDetail(row, wait, paragraphs);
}

function paragraphsOfLine(row) {
  const headings = { consumer: "It needs", producer: "It is waited for by", kept: "Kept for it" };
  const all = [...(mentions.get(row) ?? [])];
  const paragraphs = Object.entries(headings).map(([role, heading]) => [
    heading,
    all.filter(([, its]) => its === role).map(([at]) => [role, at, codeOf(at)]),
  ]);
  const busy = data.counters.filter((counter) => counter.depths[row] > 0);
  const depths = busy.map((counter) => ["note", -1, `up to ${counter.depths[row]} on ${counter.name}`]);
  return [...paragraphs, ["In flight after it", depths]].filter(([, remarks]) => remarks.length);
}

function codeOf(row) {
  return (data.text[row] ?? "").split(/;|\/\//)[0].trim();
}

function showDetail(row, wait, paragraphs) {
  const place = element("div", "", element("small", "", `${placeName("", row)} `));
  const parts = [place, element("code", "", codeOf(row))];
  if (wait) place.append(element("span", `pill ${wait.status}`, wait.status));
  if (wait?.expansions) parts.push(element("p", "", wait.expansions));
  if (!paragraphs.length) parts.push(element("p", "", "Select a wait to see what it retires and what needs it."));
  for (const [heading, remarks] of paragraphs) {
    parts.push(element("h3", "", heading));
    for (const [role, at, text] of remarks) {
      const label = element("b", "", data.labels[at] ?? "");
      const remark = element(at < 0 ? "div" : "button", `remark ${role}`, label, text);
      if (at >= 0) remark.addEventListener("click", () => listing.reveal(at));
      parts.push(remark);
    }
  }
  byId("detail").replaceChildren(...parts);
}

/** Select the next of some rows, which are in order, going round at the end. */
function step(rows, backwards) {
  const row = backwards
    ? (rows.findLast((each) => each < listing.selected) ?? rows.at(-1))
    : (rows.find((each) => each > listing.selected) ?? rows[0]);
  if (row !== undefined) select(row);
  return row !== undefined;
}

function waitRows(status) {
  return data.waits.filter((wait) => !status || wait.status === status).map((wait) => wait.row);
}

function find(query, backwards) {
  const row = data.labels.findIndex((label, at) => label === query && !listing.expanded.has(at));
  if (row >= 0) select(row);
  const has = (text) => text.toLowerCase().includes(query);
  return row >= 0 || step(data.text.flatMap((text, at) => (has(text) ? [at] : [])), backwards);
}

function showLoops(first) {
  for (const loop of data.loops.slice(first, first + LOOPS_AT_ONCE)) {
    const pills = STATUSES.slice(0, 2)
      .filter((status) => loop.waits[status])
      .reverse()
      .map((status) => element("span", `pill ${status}`, `${loop.waits[status]} ${status}`));
    const size = element("small", "", `${counted(loop.size, "instruction")}, depth ${loop.depth}`);
    const button = element("button", "", element("b", "", placeName(loop.name, loop.header)), size, ...pills);
    button.title = loop.function;
    button.addEventListener("click", () => select(loop.row));
    byId("loops").append(button);
  }
  const left = data.loops.length - first - LOOPS_AT_ONCE;
  if (left > 0) {
    const more = element("button", "", `${counted(left, "more loop")}…`);
    more.addEventListener("click", () => {
      const before = more.previousSibling;
      more.remove();
      showLoops(first + LOOPS_AT_ONCE);
      before.nextSibling.focus();
    });
    byId("loops").append(more);
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const key = event.key.toLowerCase();
  const status = STATUSES.find((each) => each[0] === key);
  const moves = {
    arrowup: -1,
    arrowdown: 1,
    pageup: -listing.pageRows,
    pagedown: listing.pageRows,
    home: -Infinity,
    end: Infinity,
  };
  if (key in moves && event.target !== graph.view) select(listing.selected + moves[key]);
  else if (status) step(waitRows(status), event.shiftKey);
  else if (key === "n" || key === "p") step(waitRows(), key === "p");
  else if (key === "[" || key === "]") step(graph.everyBlock.map((block) => block.first), key === "[");
  else if (key === "/") byId("search").select();
  else return;
  event.preventDefault();
}

function start() {
  byId("target").textContent = data.target;
  for (const status of STATUSES) {
    const rows = waitRows(status);
    const button = element("button", `pill ${status}`, `${rows.length.toLocaleString("en")} ${status}`);
    button.disabled = !rows.length;
    button.title = `Go to the next (${status[0]})`;
    button.addEventListener("click", (event) => step(rows, event.shiftKey));
    byId("statuses").append(button);
  }
  byId("problems").hidden = !data.problems.length;
  for (const problem of data.problems) byId("problems").append(element("div", "", `Not analysed: ${problem}`));
  if (data.loops.length) showLoops(0);
  else byId("loops").append(element("p", "", "There are none."));

  const search = byId("search");
  search.addEventListener("keydown", (event) => {
    const query = search.value.trim().toLowerCase();
    if (event.key === "Escape") listing.view.focus();
    search.setAttribute("aria-invalid", event.key === "Enter" && query !== "" && !find(query, event.shiftKey));
  });
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  systemDark.addEventListener("change", () => listing.drawOverview());
  byId("theme").addEventListener("click", () => {
    const root = document.documentElement.dataset;
    root.theme = (root.theme ? root.theme === "dark" : systemDark.matches) ? "light" : "dark";
    listing.drawOverview();
  });
  document.addEventListener("keydown", onKey);

  const worst = STATUSES.map((status) => waitRows(status)[0]).find((row) => row !== undefined);
  select(data.selected >= 0 ? data.selected : (worst ?? 0));
  listing.view.focus();
}

start();
