// The map of LDS. Addresses run to the right. Each barrier phase has a band for writes and one for reads,
// and each band has a line for each wave.

class LdsMap {
  static PHASES_AT_ONCE = 24;

  constructor(onPick) {
    this.onPick = onPick;
    this.number = -1;
    /** By phase: its element, once it is drawn. */
    this.drawn = new Map();
  }

  /** `number` is that of the current function. Nothing is drawn while the map is hidden. */
  follow(number, row) {
    if (byId("lds").hidden) return;
    if (number !== this.number) this.show(number);
    const phase = usesAt.get(row)?.[0][0] ?? phasesAt.get(row)?.[0];
    this.drawUpTo(phase);
    const sides = (racesAt.get(row) ?? []).flatMap((race) => [race.first, race.second]);
    const marked = new Set([row, ...sides].filter((each) => usesAt.has(each)));
    byId("phases").classList.toggle("picked", marked.size > 0);
    for (const path of byId("phases").querySelectorAll("path")) {
      const isMarked = path.classList.toggle("current", marked.has(Number(path.dataset.row)));
      if (isMarked) path.parentNode.insertBefore(path, path.parentNode.querySelector("rect")); // This puts it on top.
    }
    if (!byId("lds").contains(document.activeElement)) this.drawn.get(phase)?.scrollIntoView({ block: "nearest" });
  }

  drawUpTo(phase) {
    const focused = document.activeElement;
    for (let more; phase && !this.drawn.has(phase) && (more = byId("phases").querySelector(".more")); ) {
      more.click();
      focused.focus();
    }
  }

  show(number) {
    this.number = number;
    const map = data.lds[number];
    const phases = map?.phases ?? [];
    const tone = { proved: "exact", bounded: "over-strong", racy: "missing", unchecked: "idle" };
    byId("standing").replaceChildren(
      ...(map ? [pill(tone[map.status], map.status), ` ${map.why}`] : ["This function uses none."]),
    );
    const highest = phases.reduce((most, phase) => phase.uses.reduce((end, use) => Math.max(end, use.end), most), 1);
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(highest / 8)));
    const size = Math.ceil(highest / step) * step;
    const ticks = Array.from({ length: phases.length ? size / step : 0 }, (_, index) => element("span", "", String(index * step)));
    byId("addresses").replaceChildren(...ticks);
    byId("phases").style.setProperty("--tick", `${(100 * step) / size}%`);
    byId("phases").replaceChildren();
    this.drawn.clear();
    appendSome(byId("phases"), phases, LdsMap.PHASES_AT_ONCE, (phase) => this.phase(phase, size));
  }

  phase(phase, size) {
    const name = button("", () => this.onPick(phase.row), element("b", "", String(phase.index + 1)), ` from ${shortPlace(phase.row)}`);
    name.title = `Phase ${phase.index + 1} begins at ${placeOf(phase.row)}`;
    const band = (label, uses) => (uses.length ? [element("small", "", label), this.band(uses, size)] : []);
    const made = element(
      "div",
      "phase",
      name,
      ...band("write", phase.uses.filter((use) => use.role !== "read")),
      ...band("read", phase.uses.filter((use) => use.role === "read")),
    );
    made.tabIndex = -1;
    this.drawn.set(phase, made);
    return made;
  }

  band(uses, size) {
    const waves = uses[0].waves.length;
    const band = shape("svg", { viewBox: `0 0 ${size} ${waves}`, preserveAspectRatio: "none" });
    band.style.height = `${Math.min(Math.max(5 * waves, 14), 32)}px`;
    for (const use of uses) {
      const path = shape(
        "path",
        { class: `${use.role} ${use.sure ? "" : "unsure"}`, d: outlineOf(use), "data-row": use.row },
        shape("title", {}, `${placeOf(use.row)}: ${codeOf(use.row)}\n${describeUse(use)}`),
      );
      path.addEventListener("click", () => this.onPick(use.row));
      band.append(path);
    }
    for (const use of uses) {
      for (const { first, second, start, end, waves: [early, late] } of racesAt.get(use.row) ?? []) {
        for (const [row, wave] of [[first, early], [second, late]]) {
          if (row !== use.row || !touches(use, wave, start)) continue;
          band.append(shape("rect", { class: "race", x: start, y: wave - 0.1, width: end - start, height: 1.05 }));
        }
      }
    }
    return band;
  }
}

/** The start and length of each piece that a wave touches. A shape is the gap before each and its length, by turns. */
function piecesTouched(use, wave) {
  const shape = data.shapes[use.waves[wave]] ?? [];
  const pieces = [];
  for (let index = 0, at = 0; index < shape.length; at += shape[index] + shape[index + 1], index += 2) {
    pieces.push([at + shape[index], shape[index + 1]]);
  }
  return pieces;
}

function touches(use, wave, address) {
  return piecesTouched(use, wave).some(([start, length]) => start <= address && address < start + length);
}

function outlineOf(use) {
  const line = (_, wave) => piecesTouched(use, wave).map(([start, length]) => `M${start} ${wave}h${length}v.85h${-length}z`);
  return use.waves.flatMap(line).join("");
}
