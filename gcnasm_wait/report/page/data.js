// The page's data, and the ways to look things up in it. A row is an index into `data.text`.

const data = JSON.parse(byId("data").textContent);
const STATUSES = ["missing", "over-strong", "exact", "idle"];

for (const wait of data.waits) {
  wait.line = data.lines[wait.line];
  wait.status = wait.line.status;
  (wait.line.waits ??= []).push(wait);
}
const waitAt = new Map(data.waits.map((wait) => [wait.row, wait]));
/** The lines of macros and repetitions that have a verdict, by the row where they are written. */
const lineAt = new Map(data.lines.filter((line) => "written" in line).map((line) => [line.written, line]));
const problemAt = new Map(data.problems.map(([row, , message]) => [row, message]));
const expansionsOf = grouped(Object.entries(data.written).map(([row, written]) => [written, Number(row)]));
const everyBlock = data.functions
  .flatMap((each, number) => each.blocks.map((block, index) => ({ ...block, number, index })))
  .sort((one, other) => one.first - other.first);

function grouped(pairs) {
  const groups = new Map();
  for (const [key, value] of pairs) {
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(value);
  }
  return groups;
}

/** The index of the first wait at or after a row. */
function firstWaitFrom(row) {
  let low = 0;
  for (let high = data.waits.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (data.waits[middle].row < row) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The rows of all waits, or of those that give their line a status. */
function waitRows(status) {
  return data.waits.filter((wait) => !status || (wait.status === status && wait.decides)).map((wait) => wait.row);
}

/** A row's text, as code and comment by turns. */
function piecesOf(row) {
  return [data.text[row] ?? ""].flat();
}

function codeOf(row) {
  return piecesOf(row).filter((_, index) => index % 2 === 0).join(" ").trim();
}

function baseName(path) {
  return path.split(/[\\/]/).at(-1);
}

/** Such as `12`, or `tile.inc:12` in an included file. */
function shortPlace(row) {
  if (row in data.inserted) return shortPlace(data.inserted[row]);
  return row in data.files ? `${baseName(data.files[row])}:${data.labels[row]}` : (data.labels[row] ?? "");
}

function placeOf(row) {
  if (row in data.inserted) return `${row < data.inserted[row] ? "before" : "after"} ${placeOf(data.inserted[row])}`;
  if (row in data.files) return `${data.files[row]}:${data.labels[row]}`;
  const label = data.labels[row];
  return !label ? "" : label.startsWith("0x") ? `+${label}` : `line ${label}`;
}

/** The rows whose expansions a row lies in, innermost first. */
function callersOf(row) {
  const callers = [];
  for (let at = data.inserted[row] ?? row; at in data.callers; at = data.callers[at]) callers.push(data.callers[at]);
  return callers;
}
