// The control-flow graph of one function: its blocks in the order of the text, with forward branches
// on the right and backward ones on the left. Only the blocks in view, and their edges, are drawn.

class Graph {
  static PITCH = 58;
  static BOX = 40;
  static LEFT = 42;
  static WIDTH = 132;
  static LANES = 5;

  constructor(onPick) {
    this.onPick = onPick;
    this.view = byId("graph");
    this.chooser = byId("function");
    this.function = undefined;
    this.blocks = [];
    this.edges = [];
    this.current = -1;
    for (const each of data.functions) this.chooser.add(new Option(each.name || "(unnamed)"));
    this.chooser.addEventListener("change", () => {
      onPick(data.functions[this.chooser.selectedIndex].blocks[0].first);
    });
    this.view.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.view);
    if (data.functions.length) this.show(0);
  }

  show(number) {
    this.chooser.selectedIndex = number;
    if (this.blocks === data.functions[number].blocks) return;
    this.function = data.functions[number];
    this.blocks = this.function.blocks;
    this.edges = this.blocks.flatMap((block, from) => block.successors.map((to) => ({ from, to })));
    assignLanes(this.edges.filter((edge) => edge.to > edge.from + 1));
    assignLanes(this.edges.filter((edge) => edge.to <= edge.from));
    byId("graph-space").style.height = `${this.top(this.blocks.length)}px`;
  }

  /** Mark the block that holds a row, or the one that its label opens. */
  follow(row) {
    const block = row in data.skipped ? undefined : everyBlock.find((each) => each.last >= row);
    this.current = block ? block.index : -1;
    if (block) {
      this.show(block.number);
      const offset = this.top(block.index) - this.view.scrollTop;
      if (offset < 0 || offset > this.view.clientHeight - Graph.BOX) {
        this.view.scrollTop += offset - this.view.clientHeight / 2;
      }
    }
    this.draw();
  }

  top(index) {
    return 8 + index * Graph.PITCH;
  }

  draw() {
    const { scrollTop, clientHeight } = this.view;
    const first = Math.floor(scrollTop / Graph.PITCH) - 1;
    const last = Math.ceil((scrollTop + clientHeight) / Graph.PITCH);
    const inView = (index) => first <= index && index <= last;
    const scene = shape("g", { transform: `translate(0 ${-scrollTop})` });
    for (const edge of this.edges) {
      if (inView(edge.from) || inView(edge.to)) scene.append(this.edge(edge));
    }
    for (let index = Math.max(first, 0); index <= Math.min(last, this.blocks.length - 1); index++) {
      scene.append(this.node(index));
    }
    byId("blocks").style.height = `${Math.min(clientHeight, this.top(this.blocks.length))}px`;
    byId("blocks").replaceChildren(scene);
  }

  edge({ from, to, lane }) {
    const { BOX, LEFT, WIDTH } = Graph;
    let path = `M${LEFT + WIDTH / 2} ${this.top(from) + BOX}V${this.top(to) - 1}m-4 -5l4 5l4 -5`;
    if (to !== from + 1) {
      const [x, side] = to > from ? [LEFT + WIDTH, 1] : [LEFT, -1];
      path = `M${x} ${this.top(from) + BOX - 10}h${side * (11 + 6 * lane)}V${this.top(to) + 10}H${x + side}`;
      path += `m${5 * side} -4l${-5 * side} 4l${5 * side} 4`;
    }
    const current = from === this.current || to === this.current;
    return shape("path", { class: current ? "current" : "", d: path, "data-edge": `${from} ${to}` });
  }

  node(index) {
    const { BOX, LEFT, WIDTH } = Graph;
    const block = this.blocks[index];
    const name = block.name || placeOf(block.first) || `block ${index}`;
    const node = shape(
      "g",
      {
        class: `block ${block.depth ? "looping" : ""} ${index === this.current ? "current" : ""}`,
        transform: `translate(${LEFT} ${this.top(index)})`,
      },
      shape("title", {}, name),
      shape("rect", { class: "box", width: WIDTH, height: BOX, rx: 5 }),
      shape("text", { x: 8, y: 15 }, name.length > 17 ? `${name.slice(0, 16)}…` : name),
      shape("text", { x: 8, y: 29 }, counted(block.size, "instruction")),
    );
    let { first, last } = block;
    while (data.inserted[first - 1] === block.first) first--;
    while (data.inserted[last + 1] === block.last) last++;
    const waits = data.waits.slice(firstWaitFrom(first), firstWaitFrom(last + 1));
    let x = 8;
    for (const status of STATUSES) {
      const number = waits.filter((wait) => wait.status === status && wait.decides).length;
      const width = number * Math.min(14, (WIDTH - 16) / waits.length);
      if (number) {
        node.append(shape("rect", { class: `share ${status}`, x, y: 33, width: Math.max(width - 1, 1), height: 3 }));
        x += width;
      }
    }
    node.addEventListener("click", () => this.onPick(block.first));
    return node;
  }
}

/** Give each edge the innermost lane that no shorter edge beside it has. The last lane takes any number. */
function assignLanes(edges) {
  const length = (edge) => Math.abs(edge.to - edge.from);
  const taken = Array.from({ length: Graph.LANES - 1 }, () => new Set());
  for (const edge of edges.sort((one, other) => length(one) - length(other))) {
    const [low, high] = [Math.min(edge.from, edge.to), Math.max(edge.from, edge.to)];
    edge.lane = taken.findIndex((lane) => {
      for (let index = low; index <= high; index++) if (lane.has(index)) return false;
      return true;
    });
    if (edge.lane < 0) edge.lane = taken.length;
    else for (let index = low; index <= high; index++) taken[edge.lane].add(index);
  }
}
