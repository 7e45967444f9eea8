// The detail panel: all that is known of the selected row.
// A paragraph is a heading and its remarks. A remark is a role, the row that it is said of or -1, a text,
// and perhaps code to go under it.

const REMARKS_AT_ONCE = 200;

/** By row: the waits that say something of it, each with the row's role. */
const mentions = grouped(
  data.waits.flatMap((wait) =>
    wait.paragraphs.flatMap(([, remarks]) => remarks).map(([role, row]) => [row, [wait.row, role]]),
  ),
);

/** The paragraphs whose rows are marked in the listing. */
function paragraphsOf(row) {
  return [...raceParagraphs(row), ...(waitAt.get(row)?.paragraphs ?? paragraphsOfLine(row)), ...(data.facts[row] ?? [])];
}

function paragraphsOfLine(row) {
  const headings = { consumer: "It needs", producer: "It is waited for by", kept: "Kept for it" };
  const all = mentions.get(row) ?? [];
  const paragraphs = Object.entries(headings).map(([role, heading]) => [
    heading,
    [...new Set(all.filter(([, its]) => its === role).map(([at]) => at))].map((at) => [role, at, nameOfWait(at)]),
  ]);
  const busy = data.counters.filter((counter) => counter.depths[row] > 0);
  const depths = busy.map((counter) => ["note", -1, `up to ${counter.depths[row]} on ${counter.name}`]);
  return [...paragraphs, ["In flight after it", depths]].filter(([, remarks]) => remarks.length);
}

function nameOfWait(row) {
  if (row in data.inserted) return `${codeOf(row)}, which is missing ${placeOf(row)}`;
  return waitAt.get(row).cures.length ? `${codeOf(row)}, which is too weak` : codeOf(row);
}

/** The paragraphs that lead from a line to its expansions and back. */
function routesOf(row) {
  const line = waitAt.get(row)?.line ?? lineAt.get(row);
  const anchor = data.inserted[row] ?? row;
  const sources = callersOf(row).map((at) => ["note", at, `from ${codeOf(at)}`]);
  if (anchor in data.written) sources.unshift(["note", data.written[anchor], `written as ${codeOf(data.written[anchor])}`]);
  const copies = line ? line.waits.map((wait) => wait.row) : (expansionsOf.get(row) ?? []);
  const expansions = copies.map((at) => {
    const from = callersOf(at).map(shortPlace).join(", from ");
    const wait = waitAt.get(at);
    return [wait?.decides ? wait.status : "note", at, `from ${from}: ${wait ? wait.summary : codeOf(at)}`];
  });
  const isAlone = copies.length === 1 && copies[0] === row;
  const routes = [["Where it comes from", sources], ["Expansions of this line", isAlone ? [] : expansions]];
  return routes.filter(([, remarks]) => remarks.length);
}

function cureOf([side, row, code]) {
  const words = side !== "at" ? `Insert ${side} ${placeOf(row)}` : `${code.length ? "Change" : "Delete"} ${placeOf(row)}`;
  const lead = side === "at" && code.length ? `${words} to` : words;
  return element("div", "cure", lead, ...code.map((text) => element("code", "", text)));
}

function showDetail(row, paragraphs, onReveal, onPick) {
  const wait = waitAt.get(row);
  const line = wait?.line ?? lineAt.get(row);
  const subject = wait ? (data.inserted[row] ?? row) : row;
  const place = element("div", "", element("small", "", `${placeOf(subject)} `));
  const parts = [place, element("code", "", codeOf(subject))];
  const say = (text) => parts.push(element("p", "", text));
  if (line) place.append(pill(line.status));
  if (line?.expansions) say(line.expansions);
  if (problemAt.has(row)) say(`Not analysed: ${problemAt.get(row)}`);
  else if (row in data.skipped) say(`This code is ${data.skipped[row]}, so nothing is known of its waits.`);
  parts.push(...(wait?.cures ?? []).map(cureOf));
  for (const paragraph of paragraphs) parts.push(...paragraphElements(paragraph, onReveal));
  for (const paragraph of [...ldsParagraphs(row), ...routesOf(row)]) parts.push(...paragraphElements(paragraph, onPick));
  if (parts.length === 2) say(data.waits.length ? "Select a wait to see what it retires and what needs it." : "There are no waits.");
  byId("detail").replaceChildren(...parts);
  byId("detail").scrollTop = 0;
}

function paragraphElements([heading, remarks], onClick) {
  const list = element("div", "remarks");
  appendSome(list, remarks, REMARKS_AT_ONCE, ([role, at, text, code]) => {
    const parts = [element("b", "", shortPlace(at)), element("span", "", text, code ? element("code", "", code) : "")];
    return at < 0 ? element("div", `remark ${role}`, ...parts) : button(`remark ${role}`, () => onClick(at), ...parts);
  });
  return [element("h3", "", heading), list];
}
