// The text of one row of the listing, with its marks.

/** `pattern` is what the search box asks for, if anything. */
function codeCell(row, pattern) {
  const runs = runsOf(row);
  const matches = pattern ? [...runs.map(([, text]) => text).join("").matchAll(pattern)] : [];
  let start = 0;
  const parts = runs.map(([kind, text]) => {
    const part = element("span", kind, ...highlighted(text, start, matches));
    start += text.length;
    return part;
  });
  // The marks go ahead of the line's last comment, which may run out of view.
  parts.splice(runs.at(-1)[0] === "comment" ? -1 : parts.length, 0, ...marksOf(row));
  const cell = element("span", "text", ...parts);
  cell.style.setProperty("--nesting", Math.min(callersOf(row).length, 4));
  return cell;
}

/** Pairs of a class and a piece of text. */
function runsOf(row) {
  let isNamed = false;
  return piecesOf(row).flatMap((piece, index) => {
    if (index % 2) return [["comment", piece]];
    if (isNamed || !piece.trim()) return [["", piece]];
    isNamed = true;
    const [, indent, name, rest] = piece.match(/^(\s*)(\S*)(.*)$/s);
    const kind = name.startsWith(".") && !name.endsWith(":") ? "directive" : "name";
    return [["", indent], [kind, name], ["", waitAt.has(row) ? rest.replace(/\s+$/, " ") : rest]];
  });
}

/** The part of a row's text that begins at `start`, with its share of the matches marked. */
function highlighted(text, start, matches) {
  const parts = [];
  let done = 0;
  for (const match of matches) {
    const from = Math.max(match.index - start, done);
    const to = Math.min(match.index + match[0].length - start, text.length);
    if (from >= to) continue;
    parts.push(text.slice(done, from), element("mark", "", text.slice(from, to)));
    done = to;
  }
  return [...parts, text.slice(done)];
}

function marksOf(row) {
  const marks = [];
  const note = (text) => element("span", "summary", text);
  const verdict = waitAt.get(row) ?? lineAt.get(row);
  if (verdict) {
    const tag = pill(verdict.status);
    tag.classList.toggle("elsewhere", verdict.decides === false);
    const needsLead = verdict.decides === false && !verdict.summary.includes("another expansion");
    marks.push(tag, note(needsLead ? `in another expansion; here ${verdict.summary}` : verdict.summary));
  }
  for (const race of racesAt.get(row) ?? []) marks.push(pill("race", race.code), note(raceSummary(race, row)));
  if (problemAt.has(row)) marks.push(pill("missing", "not analysed"), note(problemAt.get(row)));
  else if (row in data.skipped) marks.push(element("span", "why", data.skipped[row]));
  if (row in data.files) marks.push(element("span", "file", shortPlace(row)));
  return marks;
}
