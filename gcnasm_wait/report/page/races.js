// What the listing and the detail panel say of LDS: both sides of each race, and the bytes of each access.

const VERBS = { read: "reads", write: "writes", atomic: "updates" };
const racesAt = grouped(
  data.races.flatMap((race) => [...new Set([race.first, race.second, ...race.others])].map((row) => [row, race])),
);
const everyPhase = data.lds.flatMap((map) => (map?.phases ?? []).map((phase, index) => Object.assign(phase, { index })));
const phasesAt = grouped(everyPhase.map((phase) => [phase.row, phase]));
const usesAt = grouped(everyPhase.flatMap((phase) => phase.uses.map((use) => [use.row, [phase, use]])));

function raceRows() {
  return data.races.map((race) => race.second).sort((one, other) => one - other);
}

/** A few words for a row that takes part in a race. */
function raceSummary(race, row) {
  if (row !== race.first && row !== race.second) return `for the same cause as ${placeOf(race.second)}`;
  const other = race.first === race.second ? "itself in another wave" : placeOf(row === race.first ? race.second : race.first);
  return `${race.kind} with ${other}`;
}

function raceParagraphs(row) {
  return (racesAt.get(row) ?? []).map((race) => [
    `${race.code}: ${raceSummary(race, row)}`,
    race.remarks.map(([role, at, text]) => [role, at, text, role === "race" ? codeOf(at) : ""]),
  ]);
}

/** Such as `waves 0-3 read LDS bytes 0-4095`. */
function describeUse(use) {
  const waves = [...use.waves.keys()].filter((wave) => data.shapes[use.waves[wave]].length);
  if (!waves.length) return "no lane is active";
  const isRun = waves.length > 2 && waves.at(-1) - waves[0] + 1 === waves.length;
  const who = waves.length === 1 ? `wave ${waves[0]}` : `waves ${isRun ? `${waves[0]}-${waves.at(-1)}` : waves.join(", ")}`;
  const verb = waves.length === 1 ? VERBS[use.role] : VERBS[use.role].slice(0, -1);
  const share = !use.sure ? "some of the " : use.size < use.end - use.start ? `${figure(use.size)} of the ` : "";
  return `${who} ${verb} ${share}bytes ${use.start}-${use.end - 1}`;
}

function ldsParagraphs(row) {
  const sentences = (usesAt.get(row) ?? []).map(([phase, use]) => `in phase ${phase.index + 1}, ${describeUse(use)}`);
  const own = [...new Set(sentences)].map((text) => ["note", -1, text]);
  const opened = (phasesAt.get(row) ?? []).map((phase) => [
    `LDS phase ${phase.index + 1} begins here`,
    phase.uses.map((use) => [use.role, use.row, describeUse(use)]),
  ]);
  return [...(own.length ? [["In LDS", own]] : []), ...opened];
}
