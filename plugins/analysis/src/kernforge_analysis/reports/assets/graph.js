const BOX = { width: 330, height: 40, gap: 8, across: 470 };
const MOST_NEIGHBOURS = 12;
const MOST_TILES = 24;

const shortened = (text, most) => text.length > most ? `…${text.slice(1 - most)}` : text;

function boxNode({ label, note, href, entry }, x, y, centre) {
  return svg("a", { href, class: `${centre ? "centre" : "node"}${entry ? " entry" : ""}` },
    svg("title", {}, `${label}\n${note}`),
    svg("rect", { x, y, rx: 6, width: BOX.width, height: BOX.height }),
    svg("text", { x: x + 10, y: y + 17 }, shortened(label, 40)),
    svg("text", { x: x + 10, y: y + 32, class: "note" }, shortened(note, 52)));
}

// One node between what leads to it and what it leads to. A click moves the centre.
function graphNode(centre, incoming, outgoing, most = MOST_NEIGHBOURS) {
  const sides = [incoming.slice(0, most), outgoing.slice(0, most)];
  const step = BOX.height + BOX.gap;
  const height = Math.max(1, ...sides.map((side) => side.length)) * step + BOX.gap;
  const middle = height / 2;
  const arrow = svg("marker", { id: "arrow", markerWidth: 8, markerHeight: 8, refX: 8, refY: 4, orient: "auto" },
    svg("path", { d: "M0 0L8 4L0 8z" }));
  const picture = svg("svg", { viewBox: `-2 0 ${2 * BOX.across + BOX.width + 4} ${height}` }, arrow);
  sides.forEach((side, right) => side.forEach((node, position) => {
    const y = middle + (position - (side.length - 1) / 2) * step;
    const [x1, x2] = [right * BOX.across + BOX.width, (right + 1) * BOX.across];
    const [y1, y2] = right ? [middle, y] : [y, middle];
    const bend = (x1 + x2) / 2;
    picture.append(
      svg("path", { d: `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}`, "marker-end": "url(#arrow)" }),
      boxNode(node, right * 2 * BOX.across, y - BOX.height / 2));
  }));
  picture.append(boxNode(centre, BOX.across, middle - BOX.height / 2, true));
  const holder = html("div", {}, picture);
  const hidden = incoming.length + outgoing.length - sides.flat().length;
  if (hidden) {
    const more = html("button", { class: "more" }, `Show ${hidden} more`);
    more.onclick = () => holder.replaceWith(graphNode(centre, incoming, outgoing, Infinity));
    holder.append(more);
  }
  return holder;
}

const symbolRow = (symbol) => [
  [symbol.name, [...symbol.roles].join(", "), `${symbol.callers.length}`, `${symbol.callees.length}`],
  [[symbol.file, symbol.line, symbol.name]],
];
const symbolTable = (title, listed) =>
  tableNode({ title, headings: ["Name", "Entry point", "Callers", "Calls"], rows: listed.map(symbolRow) });
const byDegree = (a, b) => b.callers.length + b.callees.length - a.callers.length - a.callees.length;

function graphPanel(title, facts, ...content) {
  return html("section", { class: "panel" }, html("h2", {}, title), html("p", { class: "muted" }, ...facts), ...content);
}

function functionView(id) {
  const symbol = symbols[id];
  const node = (each) => ({
    label: each.name,
    note: [`${baseName(data.files[each.file])}:${each.line}`, ...each.roles].join(" · "),
    href: `#function/${each.id}`,
    entry: each.roles.size > 0,
  });
  const home = subsystemOf.get(symbol.file);
  const facts = [
    sourceLink([symbol.file, symbol.line], true), " in ",
    html("a", { href: `#subsystem/${home}` }, data.subsystems[home].name),
    ` · ${count(symbol.callers.length, "caller")} on the left, ${count(symbol.callees.length, "callee")} on the right`,
    " · entry points are shaded",
  ];
  const cites = (row) => row[1].some((step) => step[0] === symbol.file && symbolAt(step) === symbol);
  return [
    graphPanel(symbol.name, facts, graphNode(node(symbol), symbol.callers.map(node), symbol.callees.map(node))),
    ...tablesWhere((rows) => rows.filter(cites)),
  ];
}

function subsystemView(id) {
  const subsystem = data.subsystems[id];
  const node = (each, note) => ({ label: each.name, note, href: `#subsystem/${data.subsystems.indexOf(each)}` });
  const linked = (calls) => data.subsystems.filter(calls).sort((a, b) => calls(b) - calls(a))
    .map((each) => node(each, count(calls(each), "call")));
  const uses = (from, to) => Object.hasOwn(from.uses, to.name) ? from.uses[to.name] : 0;
  const size = `${count(subsystem.files.length, "file")}, ${count(subsystem.lines, "line")}`;
  const graph = graphNode(node(subsystem, size), linked((e) => uses(e, subsystem)), linked((e) => uses(subsystem, e)));
  const facts = [html("a", { href: "#graph" }, "All subsystems"), " · its users on the left, what it uses on the right"];
  const functions = subsystem.files.flatMap((file) => inFile[file]).filter((each) => each.kind === "function");
  const files = subsystem.files.map((file) => [[data.files[file]], [[file, 0, ""]]]);
  return [
    graphPanel(subsystem.name, facts, graph),
    symbolTable("Functions", functions.sort(byDegree)),
    tableNode({ title: "Files", headings: ["Path"], rows: files }),
  ];
}

function graphView() {
  const tiles = html("div", { class: "tiles" });
  const more = html("button", { class: "more" }, `Show all ${data.subsystems.length}`);
  function draw(most) {
    tiles.replaceChildren(...data.subsystems.slice(0, most).map((each, id) =>
      html("a", { href: `#subsystem/${id}` }, ...breakable(each.name),
        html("small", {}, `${count(each.lines, "line")}, ${count(each.files.length, "file")}`))));
    more.hidden = most >= data.subsystems.length;
  }
  more.onclick = () => draw(Infinity);
  draw(MOST_TILES);
  return [
    graphPanel("Subsystems", ["Largest first. Choose one, or a function below, to walk the graph."], tiles, more),
    symbolTable("Most connected functions", symbols.filter((each) => each.kind === "function").sort(byDegree)),
  ];
}
