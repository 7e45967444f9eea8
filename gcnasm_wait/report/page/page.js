// The selection, which ties the parts of the page together, and the header's totals.

const listing = new Listing(select);
const graph = new Graph((row) => {
  select(row);
  listing.view.focus();
});
const ldsMap = new LdsMap(select);
const search = new Search(listing, step);

function select(wanted) {
  const row = Math.max(0, Math.min(wanted, data.text.length - 1));
  const paragraphs = paragraphsOf(row);
  const roles = new Map();
  for (const [role, at] of paragraphs.flatMap(([, remarks]) => remarks)) {
    if (at >= 0 && !roles.has(at)) roles.set(at, role);
  }
  graph.follow(data.inserted[row] ?? row);
  listing.gutter.follow(graph.function);
  showCostliest(graph.chooser.selectedIndex, select);
  listing.select(row, roles);
  followInLds();
  const wasInDetail = byId("detail").contains(document.activeElement);
  showDetail(row, paragraphs, (at) => listing.reveal(at), select);
  if (wasInDetail) listing.view.focus();
  search.showCount();
}

function followInLds() {
  ldsMap.follow(graph.chooser.selectedIndex, listing.selected);
}

/** Select the next of some rows, which are in order, going round at the end. */
function step(rows, backwards) {
  const row = backwards
    ? (rows.findLast((each) => each < listing.selected) ?? rows.at(-1))
    : (rows.find((each) => each > listing.selected) ?? rows[0]);
  if (row !== undefined) select(row);
}

/** Select the next wait in the ranking of the current function, or else its costliest. */
function stepByCost(backwards) {
  const rows = (costliestShown?.lines ?? []).map((line) => line.row);
  const index = rows.indexOf(listing.selected);
  if (rows.length) select(rows.at(index < 0 ? 0 : (index + (backwards ? -1 : 1)) % rows.length));
}

function showTotals() {
  byId("target").textContent = data.target;
  for (const status of STATUSES) {
    const number = data.lines.filter((line) => line.status === status).length;
    const total = button(`pill ${status}`, (event) => step(waitRows(status), event.shiftKey), `${figure(number)} ${status}`);
    total.disabled = !number;
    total.title = `Go to the next (${status[0]})`;
    byId("statuses").append(total);
  }
  if (data.races.length) {
    const total = button("pill race", (event) => step(raceRows(), event.shiftKey), counted(data.races.length, "LDS race"));
    total.title = "Go to the next (r)";
    byId("statuses").prepend(total);
  }
  byId("problems").hidden = !data.problems.length;
  appendSome(byId("problems"), data.problems, 100, ([row, place, message]) =>
    button("", () => row >= 0 && select(row), `Not analysed: ${place}: ${message}`),
  );
}

function start() {
  showTotals();
  showLoops(select);
  listing.gutter.arrange();
  startPanels(listing, followInLds);
  document.addEventListener("keydown", onKey);
  const [missing, ...others] = STATUSES.map((status) => waitRows(status)[0]);
  select([data.selected, missing, raceRows()[0], data.problems[0]?.[0], ...others].find((row) => row >= 0) ?? 0);
  listing.view.focus();
}

start();
