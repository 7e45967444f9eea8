// The keyboard.

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, option")) return;
  const key = event.key.toLowerCase();
  const back = event.shiftKey;
  const status = STATUSES.find((each) => each[0] === key);
  const moves = {
    arrowup: -1,
    arrowdown: 1,
    pageup: -listing.pageRows,
    pagedown: listing.pageRows,
    home: -Infinity,
    end: Infinity,
  };
  const actions = {
    n: () => step(waitRows(), back),
    p: () => step(waitRows(), true),
    "]": () => step(everyBlock.map((block) => block.first), false),
    "[": () => step(everyBlock.map((block) => block.first), true),
    f: () => step(everyBlock.filter((block) => block.index === 0).map((block) => block.first), back),
    s: () => stepByCost(back),
    r: () => step(raceRows(), back),
    "/": () => search.box.select(),
    g: () => search.next(back),
    l: () => byId("show-structure").click(),
    d: () => byId("show-side").click(),
    c: () => byId("show-counters").click(),
    b: () => byId("show-lds").hidden || byId("show-lds").click(),
    "?": () => byId("keys").togglePopover(),
    escape: () => listing.view.focus(),
  };
  // The graph and the detail panel scroll by these keys while they have the focus.
  if (key in moves && !event.target.matches("#graph, #detail")) select(listing.selected + moves[key]);
  else if (status) step(waitRows(status), back);
  else if (key in actions) actions[key]();
  else return;
  if (key !== "escape") event.preventDefault();
}
