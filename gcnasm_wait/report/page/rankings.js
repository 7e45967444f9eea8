// The lists of the left panel, which say where to look first.

const RANKED_AT_ONCE = 100;

function showLoops(onPick) {
  if (!data.loops.length) byId("loops").append(element("p", "", "There are none."));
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
      ...pills,
    );
    made.title = loop.function;
    return made;
  });
}
