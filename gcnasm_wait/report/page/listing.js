// The source listing. Only the rows in view exist in the document.

class Listing {
  static ROW = 20;
  static MARGIN = 12;

  constructor(onPick) {
    this.view = byId("listing");
    this.gutter = new Gutter();
    this.selected = -1;
    this.roles = new Map();
    this.pattern = null;
    this.matches = [];
    byId("space").style.height = `${data.text.length * Listing.ROW}px`;
    this.view.addEventListener("scroll", () => this.draw(false));
    this.view.addEventListener("scrollend", () => this.draw());
    this.view.addEventListener("click", (event) => {
      const row = event.target.closest(".row");
      if (row && getSelection().isCollapsed) onPick(Number(row.dataset.row));
    });
    const overview = byId("overview");
    overview.addEventListener("click", (event) => {
      this.centre((event.offsetY / overview.clientHeight) * this.span());
    });
    new ResizeObserver(() => this.refresh()).observe(this.view);
  }

  get pageRows() {
    return Math.max(1, Math.floor(this.view.clientHeight / Listing.ROW));
  }

  span() {
    return Math.max(data.text.length, this.view.clientHeight / Listing.ROW);
  }

  centre(row) {
    this.view.scrollTop = row * Listing.ROW - this.view.clientHeight / 2;
  }

  reveal(row) {
    const offset = row * Listing.ROW - this.view.scrollTop;
    const last = this.view.clientHeight - Listing.ROW;
    const context = Math.min(4 * Listing.ROW, last / 2);
    const excess = Math.min(offset - context, 0) + Math.max(offset - last + context, 0);
    if (Math.abs(excess) > context) this.centre(row);
    else this.view.scrollTop += excess;
    this.draw();
  }

  /** Scroll sideways, if need be, to the first match in the selected row. */
  revealMatch() {
    const mark = byId(`row-${this.selected}`)?.querySelector("mark");
    if (!mark) return;
    const { left, right } = mark.getBoundingClientRect();
    const start = mark.closest(".row").firstChild.getBoundingClientRect().right + 24;
    const end = this.view.getBoundingClientRect().left + this.view.clientWidth - 12;
    this.view.scrollLeft += Math.min(left - start, Math.max(right - end, 0));
  }

  /** `roles` gives each row that the selection is linked to its role. */
  select(row, roles) {
    this.selected = row;
    this.roles = roles;
    this.clear();
    this.view.setAttribute("aria-activedescendant", `row-${row}`);
    this.reveal(row);
  }

  highlight(pattern, matches) {
    this.pattern = pattern;
    this.matches = matches;
    this.redraw();
  }

  redraw() {
    this.clear();
    this.refresh();
  }

  refresh() {
    this.draw();
    drawOverview(this.span(), this.matches);
  }

  clear() {
    this.holdWidth();
    byId("rows").replaceChildren();
  }

  /** Without this, the view would slide back to the left whenever its longest row is taken away. */
  holdWidth() {
    const { scrollLeft, clientWidth } = this.view;
    byId("space").style.minWidth = scrollLeft ? `${Math.ceil(scrollLeft) + clientWidth}px` : "";
  }

  draw(isAtRest = true) {
    this.holdWidth();
    const first = Math.max(0, Math.floor(this.view.scrollTop / Listing.ROW) - Listing.MARGIN);
    const end = Math.min(data.text.length, first + this.pageRows + 2 * Listing.MARGIN);
    if (this.gutter.fit(first, end, this.view.clientWidth, isAtRest)) this.clear();
    // Rows that stay in view are left alone, so that scrolling keeps a selection of text.
    const rows = byId("rows");
    for (const each of [...rows.children]) {
      if (Number(each.dataset.row) < first || Number(each.dataset.row) >= end) each.remove();
    }
    const kept = rows.firstChild ? Number(rows.firstChild.dataset.row) : first;
    for (let row = kept - 1; row >= first; row--) rows.prepend(this.row(row));
    for (let row = first + rows.children.length; row < end; row++) rows.append(this.row(row));
    byId("sheet").style.top = `${first * Listing.ROW}px`;
    this.drawLinks(first, end);
  }

  row(row) {
    const verdict = waitAt.get(row) ?? lineAt.get(row);
    const role = row === this.selected ? undefined : this.roles.get(row);
    const kind = role ? `linked ${role}` : verdict && verdict.decides !== false ? `wait ${verdict.status}` : "";
    const made = element("div", `row ${kind}`, this.gutter.cells(row), codeCell(row, this.pattern));
    made.classList.toggle("racing", !role && racesAt.has(row));
    made.classList.toggle("expanded", row in data.callers);
    made.classList.toggle("inserted", row in data.inserted);
    made.classList.toggle("skipped", row in data.skipped);
    made.classList.toggle("unanalysed", data.skipped[row] === "not analysed" || problemAt.has(row));
    made.id = `row-${row}`;
    made.dataset.row = row;
    made.setAttribute("role", "option");
    made.setAttribute("aria-selected", row === this.selected);
    return made;
  }

  drawLinks(first, end) {
    const links = byId("links");
    const y = (row) => (Math.min(Math.max(row, first - 1), end) - first + 0.5) * Listing.ROW;
    links.style.height = `${(end - first) * Listing.ROW}px`;
    const paths = new Map();
    for (const [row, role] of this.roles) {
      const path = `M18 ${y(this.selected)}H${role === "producer" ? 5 : 10}V${y(row)}H18`;
      if (row !== this.selected && !paths.has(path)) paths.set(path, role);
    }
    links.replaceChildren(...[...paths].reverse().map(([d, role]) => shape("path", { class: role, d })));
  }
}
