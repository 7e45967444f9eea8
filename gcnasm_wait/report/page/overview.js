// The strip beside the listing, which shows where in the whole file the waits and the matches are.

/** `span` is the number of rows that the strip's height stands for. */
function drawOverview(span, matches) {
  const canvas = byId("overview");
  canvas.height = canvas.clientHeight;
  canvas.width = canvas.clientWidth;
  const context = canvas.getContext("2d");
  const scale = canvas.height / span;
  const draw = (tone, rows, left, width) => {
    canvas.style.color = `var(--${tone})`;
    context.fillStyle = getComputedStyle(canvas).color;
    for (const y of new Set(rows.map((row) => Math.round((row + 0.5) * scale)))) context.fillRect(left, y - 1, width, 3);
  };
  draw("rule", Object.keys(data.skipped).map(Number), 0, 12);
  for (const status of ["idle", "exact"]) draw(status, waitRows(status), 6, 4);
  for (const status of ["over-strong", "missing"]) draw(status, waitRows(status), 1, 9);
  draw("missing", [...problemAt.keys(), ...racesAt.keys()], 1, 9);
  draw("ink", matches, 0, 3);
}
