// The search box. It takes a line number, an offset, `FILE:LINE` or text, in which any run of blanks is as good as another.

class Search {
  constructor(listing, step) {
    this.listing = listing;
    this.step = step;
    this.box = byId("search");
    this.rows = [];
    this.box.addEventListener("input", () => this.update());
    this.box.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.next(event.shiftKey);
      else if (event.key === "Escape") listing.view.focus();
      else return;
      event.preventDefault();
    });
  }

  update() {
    const query = this.box.value.trim();
    const places = query ? this.placesOf(query.toLowerCase()) : [];
    const words = query.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    const pattern = query && !places.length ? new RegExp(words.join("\\s+"), "gi") : null;
    this.texts ??= data.text.map((_, row) => piecesOf(row).join(""));
    this.rows = pattern ? this.texts.flatMap((text, row) => (text.search(pattern) >= 0 ? [row] : [])) : places;
    this.box.setAttribute("aria-invalid", query !== "" && !this.rows.length);
    this.listing.highlight(pattern, this.rows);
    this.showCount();
  }

  /** A bare number means the line of the main file, and not its expansions. */
  placesOf(query) {
    if (!/^(.+:\d+|\d+|\+?0x[\da-f]+)$/.test(query)) return [];
    const wanted = query.replace(/^\+/, "");
    const isListed = (row) => !(row in data.inserted) && (row in data.files || !(row in data.callers));
    return [...data.labels.keys()].filter((row) => isListed(row) && shortPlace(row).toLowerCase() === wanted);
  }

  next(backwards) {
    this.step(this.rows, backwards);
    this.listing.revealMatch();
  }

  showCount() {
    const index = this.rows.indexOf(this.listing.selected);
    const count = index < 0 ? counted(this.rows.length, "line") : `${figure(index + 1)} of ${figure(this.rows.length)}`;
    byId("count").textContent = this.box.value.trim() ? count : "";
  }
}
