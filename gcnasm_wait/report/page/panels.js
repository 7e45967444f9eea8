// The header's switches: which parts of the page are shown, and in which theme.

function startPanels(listing, onLdsShown) {
  const switches = {
    structure: (isShown) => (byId("structure").hidden = !isShown),
    side: (isShown) => (byId("side").hidden = !isShown),
    lds: (isShown) => {
      byId("lds").hidden = !isShown;
      onLdsShown();
    },
    counters: (isShown) => {
      listing.gutter.showsCounters = isShown;
      listing.redraw();
    },
  };
  for (const [name, show] of Object.entries(switches)) {
    const toggle = byId(`show-${name}`);
    toggle.addEventListener("click", () => {
      const isShown = toggle.ariaPressed !== "true";
      toggle.ariaPressed = isShown;
      show(isShown);
      if (!document.activeElement.checkVisibility()) listing.view.focus();
    });
  }
  byId("show-lds").hidden = !data.lds.some(Boolean);
  if (data.races.length) byId("show-lds").click();
  if (innerWidth < 760) byId("show-structure").click();

  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  systemDark.addEventListener("change", () => listing.refresh());
  byId("theme").addEventListener("click", () => {
    const root = document.documentElement.dataset;
    root.theme = (root.theme ? root.theme === "dark" : systemDark.matches) ? "light" : "dark";
    listing.refresh();
  });
}
