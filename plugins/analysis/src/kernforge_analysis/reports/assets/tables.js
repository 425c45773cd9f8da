const PAGE_ROWS = 25;
const SEVERITIES = ["critical", "high", "medium", "low"];

const rowText = (row) =>
  (row.text ??= [...row[0], ...row[1].map(([file]) => data.files[file])].join(" ").toLowerCase());
const wordsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean)
  .map((word) => word.replace(/^0x0*(?=[0-9a-f]{4})/, ""));  // a code, however it is padded
const matching = (rows, query) => {
  const words = wordsOf(query);
  return rows.filter((row) => words.every((word) => rowText(row).includes(word)));
};

// A name in a cell leads to the graph if the row cites it, or if the cited function calls it.
function cellNode(text, chain) {
  if (SEVERITIES.includes(text)) return html("td", {}, html("span", { class: `badge ${text}` }, text));
  const subsystem = data.subsystems.findIndex((each) => each.name === text);
  if (subsystem >= 0) return html("td", {}, html("a", { href: `#subsystem/${subsystem}` }, ...breakable(text)));
  const cited = chain.map(symbolAt).filter(Boolean);
  const known = [...cited, ...(cited[0]?.callees ?? [])];
  const parts = text.split(" -> ").flatMap((name, position) => {
    const symbol = known.find((each) => each.name === name);
    return [position ? " → " : "", ...(symbol ? [symbolLink(symbol)] : breakable(name))];
  });
  return html("td", {}, ...parts);
}

function rowNode([cells, chain], cited) {
  const row = html("tr", {}, ...cells.map((text) => cellNode(text, chain)));
  const changed = chain.some(([file]) => stale.has(file));
  const marker = changed ? [" ", html("span", { class: "badge warn" }, "stale")] : [];
  if (cited) row.append(html("td", { class: "source" }, chain.length ? sourceLink(chain.at(-1)) : "", ...marker));
  return row;
}

function compareCells(a, b) {
  const value = (text) => SEVERITIES.includes(text) ? SEVERITIES.indexOf(text) : Number(text.replaceAll(",", ""));
  return value(a) - value(b) || a.localeCompare(b);
}

function tableNode({ title, text, headings, rows }, pageRows = PAGE_ROWS) {
  const cited = rows.some((row) => row[1].length);
  const used = headings.map((_, column) => column).filter((column) => rows.some((row) => row[0][column]));
  const state = { rows: [...rows], shown: pageRows };
  const body = html("tbody");
  const total = html("span", { class: "muted" });
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}` });
  const more = html("button", { class: "more" }, "Show more");

  function draw() {
    const found = matching(state.rows, filter.value);
    const shown = found.slice(0, state.shown);
    body.replaceChildren(...shown.map(([cells, chain]) => rowNode([used.map((c) => cells[c]), chain], cited)));
    total.textContent = rows.length > 10 ? count(found.length, "row") : "";
    more.hidden = found.length <= state.shown;
  }
  function heading(column) {
    const cell = html("th", {}, html("button", {}, headings[column]));
    cell.onclick = () => {
      const sign = cell.ariaSort === "ascending" ? -1 : 1;
      for (const each of cell.parentNode.children) each.ariaSort = null;
      cell.ariaSort = sign > 0 ? "ascending" : "descending";
      state.rows.sort((a, b) => sign * compareCells(a[0][column], b[0][column]));
      draw();
    };
    return cell;
  }

  filter.oninput = draw;
  filter.hidden = rows.length <= 10;
  more.onclick = () => { state.shown += 200; draw(); };
  draw();
  const head = html("tr", {}, ...used.map(heading), cited ? html("th", {}, "Source") : "");
  return html("section", { class: "panel" },
    html("div", { class: "head" }, html("h2", {}, title), total, filter),
    text ? html("p", { class: "muted" }, text) : "",
    rows.length ? html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), body)) : "",
    more);
}
