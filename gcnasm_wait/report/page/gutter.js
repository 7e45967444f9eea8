// The columns to the left of the code. They stay in place, under their headings, when the code scrolls sideways.

class Gutter {
  constructor() {
    this.numberWidth = 18 + 8 * data.labels.reduce((most, label) => Math.max(most, label.length), 2);
    const longest = [data.estimated, data.measured].flatMap(Object.values).reduce((a, b) => Math.max(a, b), 1);
    const stall = { kind: "stall", width: Math.max(40, 8 + 7 * String(longest).length), most: longest };
    this.all = [
      ...data.counters.map(({ name, most, depths }) => ({
        kind: "depth",
        width: 36,
        most: Math.max(most, 4),
        values: depths,
        heading: name.replace(/cnt$/, ""),
        title: `${name}: the most in flight after each line`,
      })),
      { ...stall, values: data.estimated, heading: "est.", title: "Estimated stall, in cycles each time" },
      { ...stall, values: data.measured, heading: "trace", title: "Measured stall, in cycles a hit" },
    ];
    this.function = undefined;
    /** The columns that the current function uses, and those that are drawn. */
    this.used = [];
    this.shown = [];
    this.showsCounters = true;
  }

  follow(current) {
    if (current === this.function) return;
    this.function = current;
    this.used = this.all.filter((column) => current.blocks.some((block) => isBusy(column, block.first, block.last + 1)));
  }

  /**
   * Choose the columns for some rows, and say whether they changed. Where counters would crowd the code, only
   * those that are busy in these rows stay. While scrolling none is dropped, so the code does not jitter.
   */
  fit(first, end, width, mayDrop) {
    const hasRoom = widthOf(this.used) <= width / 4;
    const wanted = this.all.filter((column) => {
      if (column.kind === "depth" && !this.showsCounters) return false;
      if (this.used.includes(column) && (hasRoom || column.kind === "stall")) return true;
      return (!mayDrop && this.shown.includes(column)) || isBusy(column, first, end);
    });
    if (wanted.length === this.shown.length && wanted.every((column) => this.shown.includes(column))) return false;
    this.shown = wanted;
    this.arrange();
    return true;
  }

  arrange() {
    byId("code").style.setProperty("--number", `${this.numberWidth}px`);
    byId("code").style.setProperty("--gutter", `${this.numberWidth + widthOf(this.shown)}px`);
    const headings = this.shown.map((column) => Object.assign(cellOf(column, column.heading), { title: column.title }));
    const has = (values) => this.shown.some((column) => column.values === values);
    const stalls = [has(data.estimated) && "estimated", has(data.measured) && "measured"].filter(Boolean).join(" and ");
    const counts = this.shown.some((column) => column.kind === "depth") && "the most in flight after each line";
    const legend = [counts, stalls && `${stalls} stall in cycles`].filter(Boolean).join("; ");
    byId("columns").replaceChildren(element("span", "number"), ...headings, element("span", "text", legend && `← ${legend}`));
  }

  cells(row) {
    const cells = this.shown.map((column) => {
      const value = column.values[row];
      const cell = cellOf(column, value > 0 ? String(value) : "");
      if (value > 0) cell.style.setProperty("--fill", `${(100 * value) / column.most}%`);
      return cell;
    });
    return element("span", "gutter", element("span", "number", data.labels[row]), ...cells);
  }
}

function widthOf(columns) {
  return columns.reduce((sum, column) => sum + column.width, 0);
}

function isBusy(column, first, end) {
  for (let row = first; row < end; row++) if (column.values[row] > 0) return true;
  return false;
}

function cellOf(column, text) {
  const cell = element("span", column.kind, text);
  cell.style.width = `${column.width}px`;
  return cell;
}
