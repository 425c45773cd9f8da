"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const links = all("nav a");
const articles = all("article");
const excerpts = new Map(all("template").map((each) => [each.dataset.file, each.content]));
let steps = [];
let position = 0;

function markCurrent(elements, chosen) {
  for (const each of elements) {
    if (each === chosen) each.setAttribute("aria-current", "true");
    else each.removeAttribute("aria-current");
  }
}

function showFinding() {
  const index = Math.max(0, articles.findIndex((each) => `#${each.dataset.id}` === location.hash));
  articles.forEach((each, number) => (each.hidden = number !== index));
  markCurrent(links, links[index]);
  articles[index].querySelector(".walk").append(one("#viewer"));
  one("#viewer").hidden = false;
  steps = all("li", articles[index]);
  steps.forEach((step, number) => (step.onclick = () => showStep(number)));
  showStep(0);
}

function showStep(number) {
  if (!steps[number]) return;
  position = number;
  const { file, line } = steps[number].dataset;
  const last = number === steps.length - 1;
  markCurrent(steps, steps[number]);
  steps[number].scrollIntoView({ block: "nearest" });
  one("#back").disabled = number === 0;
  one("#forward").disabled = last;
  one("#position").textContent = `Step ${number + 1} of ${steps.length}`;
  one("#place").textContent = `${file}:${line}`;

  const source = one("#source");
  const row = (wanted) => source.querySelector(`[data-line="${wanted}"]`);
  source.replaceChildren(excerpts.get(file)?.cloneNode(true) ?? "");
  for (const step of steps) {
    if (step.dataset.file === file) row(step.dataset.line)?.classList.add("visited");
  }
  const callout = document.createElement("div");
  callout.className = last ? "callout last" : "callout";
  callout.append(steps[number].querySelector(".note").cloneNode(true));
  row(line)?.classList.add("current");
  if (row(line)) row(line).after(callout);
  else source.prepend(callout);
  source.scrollTop = callout.offsetTop - source.clientHeight / 2;
}

function filter() {
  const text = one("#filter").value.trim().toLowerCase();
  const severity = one("#severity").value;
  links.forEach((link, index) => {
    const heading = all(":scope > h2, :scope > p", articles[index]);
    const words = [link, ...heading].map((each) => each.textContent).join(" ").toLowerCase();
    link.hidden = !words.includes(text) || (severity !== "" && link.dataset.severity !== severity);
  });
  one("#no-match").hidden = links.some((link) => !link.hidden);
}

if (articles.length) {
  one("#back").onclick = () => showStep(position - 1);
  one("#forward").onclick = () => showStep(position + 1);
  one("#filter").oninput = one("#severity").onchange = filter;
  addEventListener("hashchange", showFinding);
  addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move && !event.altKey && !event.target.matches("input, select")) showStep(position + move);
  });
  showFinding();
}
