// The source listing. Only the rows in view exist in the document.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const STATUSES = ["missing", "over-strong", "exact", "idle"];
const waitAt = new Map(data.waits.map((wait) => [wait.row, wait]));
const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes, so nothing from the input is ever parsed. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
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

class Listing {
  static ROW = 20;
  static DEPTH = 56;
  static MARGIN = 12;

  constructor(onPick) {
    this.view = byId("listing");
    this.expanded = new Set(data.expanded);
    this.selected = -1;
    this.roles = new Map();
    const numberWidth = 24 + 8 * data.labels.reduce((most, label) => Math.max(most, label.length), 2);
    byId("code").style.setProperty("--number", `${numberWidth}px`);
    byId("space").style.height = `${data.text.length * Listing.ROW}px`;
    byId("links").style.left = `${numberWidth + data.counters.length * Listing.DEPTH}px`;
    byId("columns").append(
      element("span", "number"),
      ...data.counters.map((counter) => element("span", "depth", counter.name)),
      element("span", "text", data.counters.length ? "← the most in flight after each line" : ""),
    );
    this.view.addEventListener("scroll", () => this.draw());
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

  /** `roles` gives each row that the selection is linked to its role. */
  select(row, roles) {
    this.selected = row;
    this.roles = roles;
    byId("rows").replaceChildren();
    this.view.setAttribute("aria-activedescendant", `row-${row}`);
    this.reveal(row);
  }

  refresh() {
    this.draw();
    this.drawOverview();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.view.scrollTop / Listing.ROW) - Listing.MARGIN);
    const end = Math.min(data.text.length, first + this.pageRows + 2 * Listing.MARGIN);
    // Rows that stay in view are left alone, so that scrolling keeps a selection of text.
    const rows = byId("rows");
    for (const each of [...rows.children]) {
      if (Number(each.dataset.row) < first || Number(each.dataset.row) >= end) each.remove();
    }
    const kept = rows.firstChild ? Number(rows.firstChild.dataset.row) : first;
    for (let row = kept - 1; row >= first; row--) rows.prepend(this.row(row));
    for (let row = first + rows.children.length; row < end; row++) rows.append(this.row(row));
    rows.style.top = `${first * Listing.ROW}px`;
    this.drawLinks(first, end);
  }

  row(row) {
    const wait = waitAt.get(row);
    const role = row === this.selected ? undefined : this.roles.get(row);
    const kind = role ? `linked ${role}` : wait ? `wait ${wait.status}` : "";
    const made = element(
      "div",
      `row ${kind} ${this.expanded.has(row) ? "expanded" : ""}`,
      element("span", "number", data.labels[row]),
      ...data.counters.map((counter) => depthCell(counter, row)),
      codeCell(data.text[row], wait),
    );
    made.id = `row-${row}`;
    made.dataset.row = row;
    made.setAttribute("role", "option");
    made.setAttribute("aria-selected", row === this.selected);
    return made;
  }

  drawLinks(first, end) {
    const links = byId("links");
    const y = (row) => (Math.min(Math.max(row, first - 1), end) - first + 0.5) * Listing.ROW;
    links.style.top = `${first * Listing.ROW}px`;
    links.style.height = `${(end - first) * Listing.ROW}px`;
    links.replaceChildren();
    for (const [row, role] of this.roles) {
      const x = role === "producer" ? 7 : 13;
      const path = `M24 ${y(this.selected)}H${x}V${y(row)}H24`;
      if (row !== this.selected) links.append(shape("path", { class: role, d: path }));
    }
  }

  drawOverview() {
    const canvas = byId("overview");
    canvas.height = canvas.clientHeight;
    canvas.width = canvas.clientWidth;
    const context = canvas.getContext("2d");
    for (const status of [...STATUSES].reverse()) {
      canvas.style.color = `var(--${status})`;
      context.fillStyle = getComputedStyle(canvas).color;
      const width = status === "missing" || status === "over-strong" ? 9 : 4;
      const scale = canvas.height / this.span();
      for (const wait of data.waits) {
        if (wait.status === status) context.fillRect(10 - width, (wait.row + 0.5) * scale - 1, width, 3);
      }
    }
  }
}

function depthCell(counter, row) {
  const depth = counter.depths[row];
  const cell = element("span", "depth", depth > 0 ? String(depth) : "");
  if (depth > 0) cell.style.setProperty("--fill", `${(100 * depth) / Math.max(counter.most, 4)}%`);
  return cell;
}

/** A wait's mark goes ahead of the line's comment, which may run out of view. */
function codeCell(text, wait) {
  const start = text.search(/;|\/\/|$/);
  const [, indent, name, rest] = text.slice(0, start).match(/^(\s*)(\S*)(.*)$/s);
  const word = element(name.startsWith(".") && !name.endsWith(":") ? "i" : "b", "", name);
  const cell = element("span", "text", indent, word, wait ? rest.trimEnd() : rest);
  if (wait) {
    cell.append(element("span", `pill ${wait.status}`, wait.status), element("span", "summary", wait.summary));
  }
  cell.append(element("i", "", text.slice(start)));
  return cell;
}
