// The lists of the left panel, which say where to look first.

const RANKED_AT_ONCE = 100;

function basisOf(isTraced) {
  return `by ${isTraced ? "measured" : "estimated"} stall`;
}

function showLoops(onPick) {
  byId("loop-basis").textContent = basisOf(data.costliest.some((ranking) => ranking.traced));
  const none = data.problems.length ? "The analysed code has none." : "There are none.";
  if (!data.loops.length) byId("loops").append(element("p", "", none));
  appendSome(byId("loops"), data.loops, RANKED_AT_ONCE, (loop) => {
    const pills = ["over-strong", "missing"]
      .filter((status) => loop.waits[status])
      .map((status) => pill(status, `${loop.waits[status]} ${status}`));
    const made = button(
      "",
      () => onPick(loop.row),
      element("b", "", loop.name || placeOf(loop.header)),
      element("small", "owner", `${placeOf(callersOf(loop.header).at(-1) ?? loop.header)} in ${loop.function || "(unnamed)"}`),
      element("small", "", `${counted(loop.size, "instruction")}, depth ${loop.depth}`),
      element("small", "cost", loop.cost),
      ...pills,
    );
    made.title = loop.function;
    return made;
  });
}

let costliestShown;

/** `number` is that of the current function. */
function showCostliest(number, onPick) {
  const ranking = data.costliest[number];
  if (ranking === costliestShown) return;
  costliestShown = ranking;
  byId("basis").textContent = basisOf(ranking.traced);
  byId("costliest").replaceChildren(...(ranking.lines.length ? [] : [element("p", "", "None stalls.")]));
  appendSome(byId("costliest"), ranking.lines, RANKED_AT_ONCE, ({ row, status, share, percent, cost }) => {
    const code = codeOf(row).replace(/^s_wait(cnt\s+(?=[a-z]+cnt)|_)/, "");
    const parts = [element("i", "", shortPlace(row)), element("b", "", code), element("span", "", percent.replace("under ", "<"))];
    const made = button(status, () => onPick(row), ...parts);
    made.style.setProperty("--fill", `${100 * share}%`);
    made.title = [`${placeOf(row)}: ${status}`, cost, `${percent} of the function's time`].filter(Boolean).join("\n");
    return made;
  });
}
