"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const stale = new Set(data.stale);
const symbols = data.symbols.map(([name, kind, file, line, end], id) => (
  { id, name, kind, file, line, end, callers: [], callees: [], roles: new Set() }
));
const inFile = data.files.map(() => []);
const subsystemOf = new Map();
for (const symbol of symbols) inFile[symbol.file].push(symbol);
for (const [from, to] of data.edges) {
  symbols[from].callees.push(symbols[to]);
  symbols[to].callers.push(symbols[from]);
}
for (const [file, line, role] of data.roles) inFile[file].find((s) => s.line === line)?.roles.add(role);
data.subsystems.forEach((subsystem, id) => subsystem.files.forEach((file) => subsystemOf.set(file, id)));

// Children that are strings become text nodes, so names from the source are never markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const symbolAt = ([file, line, name]) =>
  inFile[file].find((s) => s.name === name && s.line <= line && line <= s.end);
// A long name may wrap between its parts.
const breakable = (text) => /\S{26}/.test(text)
  ? text.split(/(?<=[_/(]|::)|(?<=[a-z])(?=[A-Z])/).flatMap((part) => [part, html("wbr")])
  : [text];
const symbolLink = (symbol) => html("a", { href: `#function/${symbol.id}` }, ...breakable(symbol.name));

function sourceLink([file, line], whole = false) {
  const path = data.files[file];
  const absolute = /^(\/|[A-Za-z]:)/.test(path) ? path : `${data.root}/${path}`;
  const encoded = absolute.toWellFormed().split("/").map(encodeURIComponent).join("/")
    .replace(/^([A-Za-z])%3A/, "/$1:");
  const href = document.getElementById("editor").value === "vscode"
    ? `vscode://file${encoded}:${line || 1}`
    : `file://${encoded}`;
  const text = (whole ? path : baseName(path)) + (line ? `:${line}` : "");
  return html("a", { href, title: path, target: "_blank" }, text);
}
