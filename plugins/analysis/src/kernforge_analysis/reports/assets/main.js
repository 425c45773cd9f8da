const search = document.getElementById("search");
const pages = new Map(data.documents.map(([title, tables]) => [title.toLowerCase().replace(" ", "-"), { title, tables }]));

// Each table once, cut down to some of its rows. The report only repeats the start of others.
function tablesWhere(choose) {
  const whole = new Map([...pages.values()].flatMap((page) => page.tables).map((table) => [table.title, table]));
  return [...whole.values()]
    .map((table) => ({ ...table, text: "", rows: choose(table.rows) }))
    .filter((table) => table.rows.length)
    .map((table) => tableNode(table, 10));
}

function searchView(query) {
  const words = wordsOf(query);
  const found = symbols.filter((each) => {
    const text = `${each.name} ${data.files[each.file]}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const inName = (each) => words.every((word) => each.name.toLowerCase().includes(word));
  found.sort((a, b) => inName(b) - inName(a) || a.name.length - b.name.length);
  const tables = [...(found.length ? [symbolTable("Functions and types", found)] : []), ...tablesWhere((rows) => matching(rows, query))];
  return tables.length ? tables : [html("p", { class: "panel" }, `Nothing matches ${query}.`)];
}

function currentView() {
  const [name, id] = location.hash.slice(1).split("/");
  if (search.value.trim()) return ["", searchView(search.value)];
  if (name === "function" && symbols[+id]) return ["graph", functionView(+id)];
  if (name === "subsystem" && data.subsystems[+id]) return ["graph", subsystemView(+id)];
  if (name === "graph") return ["graph", graphView()];
  const page = pages.has(name) ? name : "report";
  return [page, pages.get(page).tables.map((table) => tableNode(table, page === "report" ? 10 : PAGE_ROWS))];
}

function show() {
  const [current, nodes] = currentView();
  const tabs = [...pages].map(([name, page]) => [name, page.title]).toSpliced(1, 0, ["graph", "Graph"]);
  document.getElementById("tabs").replaceChildren(...tabs.map(([name, title]) =>
    html("a", { href: `#${name}`, ...(name === current ? { "aria-current": "page" } : {}) }, title)));
  document.getElementById("view").replaceChildren(...nodes);
}

function navigated() {
  search.value = "";
  show();
  scrollTo(0, 0);
}

document.getElementById("about").textContent = data.about;
Object.assign(document.getElementById("stale"), {
  hidden: !stale.size,
  textContent: `${count(stale.size, "file")} changed since this run. Run kernforge analyze-project again.`,
});
document.getElementById("editor").onchange = search.oninput = show;
document.getElementById("reader").onclick = (event) => {
  event.target.ariaPressed = document.body.classList.toggle("reader");
};
addEventListener("hashchange", navigated);
addEventListener("click", (event) => {  // a link to the page that lies under the search results
  if (search.value && event.target.closest("a")?.getAttribute("href") === location.hash) navigated();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target.tagName !== "INPUT") {
    event.preventDefault();
    search.focus();
  }
});
show();
