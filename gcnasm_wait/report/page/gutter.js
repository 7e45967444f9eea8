// The columns to the left of the code. They stay in place, under their headings, when the code scrolls sideways.

class Gutter {
  static COLUMN = 36;

  constructor() {
    this.numberWidth = 18 + 8 * data.labels.reduce((most, label) => Math.max(most, label.length), 2);
    this.counters = [];
    this.function = undefined;
    /** The counters that the current function uses. */
    this.used = [];
    this.showsCounters = true;
  }

  follow(shown) {
    if (shown === this.function) return;
    this.function = shown;
    this.used = data.counters.filter((counter) => shown.blocks.some((block) => isBusy(counter, block.first, block.last + 1)));
  }

  /**
   * Choose the columns for some rows, and say whether they changed. Where they would crowd the code, only
   * those that are busy in these rows stay. While scrolling none is dropped, so the code does not jitter.
   */
  fit(first, end, width, mayDrop) {
    const hasRoom = this.used.length * Gutter.COLUMN <= width / 5;
    const stays = (counter) => (hasRoom && this.used.includes(counter)) || (!mayDrop && this.counters.includes(counter));
    const wanted = data.counters.filter((counter) => this.showsCounters && (stays(counter) || isBusy(counter, first, end)));
    if (wanted.length === this.counters.length && wanted.every((counter) => this.counters.includes(counter))) return false;
    this.counters = wanted;
    this.arrange();
    return true;
  }

  arrange() {
    const style = byId("code").style;
    style.setProperty("--number", `${this.numberWidth}px`);
    style.setProperty("--column", `${Gutter.COLUMN}px`);
    style.setProperty("--gutter", `${this.numberWidth + this.counters.length * Gutter.COLUMN}px`);
    const headings = this.counters.map(({ name }) => {
      const heading = element("span", "depth", name.replace(/cnt$/, ""));
      heading.title = name;
      return heading;
    });
    const legend = headings.length ? "← the most in flight after each line" : "";
    byId("columns").replaceChildren(element("span", "number"), ...headings, element("span", "text", legend));
  }

  cells(row) {
    const depths = this.counters.map(({ depths, most }) => barCell("depth", depths[row], Math.max(most, 4)));
    return element("span", "gutter", element("span", "number", data.labels[row]), ...depths);
  }
}

function isBusy(counter, first, end) {
  return counter.depths.slice(first, end).some((depth) => depth > 0);
}

function barCell(className, value, most) {
  const cell = element("span", className, value > 0 ? String(value) : "");
  if (value > 0) cell.style.setProperty("--fill", `${(100 * value) / most}%`);
  return cell;
}
