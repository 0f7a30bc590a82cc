// Plays the steps that Python worked out. It does no calculus, and sets text only as text.
"use strict";
const $ = (id) => document.getElementById(id);
const { nodes, steps, faults, folded } = JSON.parse($("data").textContent);
const svg = document.querySelector("#graph > svg");
const last = steps.length; // position 0 is before the first step
let position = 0, timer = null;

function make(tag, content = [], className = "") {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...[content].flat());
  return element;
}
const button = (text, onclick) => Object.assign(make("button", text), { onclick });
const rows = (pairs) => make("dl", pairs.flatMap(([what, line]) => [make("dt", what), make("dd", line)]));
const note = (text) => make("p", `! ${text}`, "note");
const fill = (id, children) => $(id).replaceChildren(...children.filter(Boolean));

// When each node gets its value, and each contribution to its gradient.
for (const node of nodes) Object.assign(node, { computedAt: 0, arrivals: [] });
steps.forEach((step, i) => {
  if (step.phase === "forward") nodes[step.node].computedAt = i + 1;
  else if (!step.contributions.length) nodes[step.node].seededAt = i + 1;
  for (const c of step.contributions) nodes[c.to].arrivals.push({ ...c, from: step.node, at: i + 1 });
});
const boxes = [...svg.querySelectorAll(".node")].map((element) => {
  const members = nodes.filter((node) => node.box === element.id);
  const [value, grad] = ["value", "grad"].map((name) => element.querySelector(`text[data-fill=${name}]`));
  const box = { element, members, value, grad, node: members.find((node) => node.shown) };
  box.startsAt = Math.min(...members.map((node) => node.computedAt));
  box.texts = { value: value?.textContent, grad: grad?.textContent };
  for (const text of [value, grad].filter((text) => text?.getBBox().width)) {
    // Running sums vary in length, so they hang from their right end.
    text.setAttribute("x", text.getBBox().x + text.getBBox().width);
    text.setAttribute("text-anchor", "end");
  }
  element.tabIndex = 0;
  element.onclick = () => dragged || choose(element.id in folded ? box : members[0]);
  element.onkeydown = (event) => event.key === "Enter" && choose(element.id in folded ? box : members[0]);
  return box;
});

function go(to) {
  position = Math.max(0, Math.min(last, to));
  const step = steps[position - 1];
  document.body.className = step?.phase ?? "";
  $("slider").value = position;
  $("place").value = `Step ${position} of ${last}`;
  $("back").disabled = position === 0;
  $("forward").disabled = position === last;
  if (position === last) play(false);
  light(step);
  tell(step);
  document.querySelector("aside").scrollTop = 0;
}

function light(step) {
  const node = nodes[step?.node];
  const links = step?.phase === "forward"
    ? node.inputs.map((to, position) => ({ to, position })).filter((link) => link.to !== null)
    : step?.contributions ?? [];
  for (const box of boxes) {
    const { element, value, grad, texts } = box;
    element.classList.toggle("ahead", box.startsAt > position);
    element.classList.toggle("current", element.id === node?.box);
    element.classList.toggle("involved", element.id !== node?.box && links.some((link) => nodes[link.to].box === element.id));
    if (value) value.textContent = box.node.computedAt <= position ? texts.value : "?";
    if (grad) {
      const latest = box.node.arrivals.findLast((arrival) => arrival.at <= position);
      grad.textContent = latest?.total ?? (box.node.seededAt <= position ? texts.grad : "?");
      grad.classList.toggle("partial", latest?.complete === false);
    }
  }
  for (const edge of svg.querySelectorAll(".edge.current")) edge.classList.remove("current");
  for (const link of links) {
    const between = `${nodes[link.to].box}-${node.box}`;
    ($(`${between}-${link.position}`) ?? $(`${between}-all`))?.classList.add("current");
  }
  follow(node ? [node.box, ...links.map((link) => nodes[link.to].box)] : []);
}

function tell(step) {
  if (!step) {
    return fill("step", [
      make("p", "Before the first step", "phase"),
      make("h2", `How does ${nodes.at(-1).name} depend on each parameter?`),
      make("p", "First each value is computed from its inputs. Then gradients flow back, youngest node first: each op multiplies the gradient that reached it by its own local derivative, and a node that was used several times adds up what it gets."),
      make("p", "Press Forward or Play, or use the arrow keys.", "hint"),
      ...faults.map(note),
    ]);
  }
  fill("step", [
    make("p", step.phase === "forward" ? "Forward pass →" : "← Backward pass", "phase"),
    make("h2", step.title),
    rows(step.rows),
    ...step.notes.map(note),
    make("div", step.contributions.map((c) => make("div", [make("h3", c.title), rows(c.rows)], "card")), "cards"),
  ]);
}

function heatMap(title, { cells, shape, cropped }) {
  if (!shape) return [rows([[title, cells[0][0]]])];
  const largest = Math.max(1e-300, ...cells.flat().map((text) => Math.abs(text)).filter(Number.isFinite));
  const table = make("table", cells.map((row) => make("tr", row.map((text) => {
    const cell = make("td", text), strength = Math.round((45 * Math.abs(text)) / largest);
    const hue = text < 0 ? "value" : "grad";
    cell.style.background = Number.isFinite(+text) ? `color-mix(in srgb, var(--${hue}) ${strength}%, transparent)` : "var(--warning)";
    return cell;
  }))));
  return [make("h4", `${title}, shape ${shape}${cropped ? ", first rows and columns" : ""}`), make("div", table, "heat")];
}

function choose(item) {
  for (const { element } of boxes) element.classList.toggle("chosen", element.id === (item?.box ?? item?.element.id));
  if (!item) return fill("details", [make("p", "Choose a box to see its values, its contributions and its check.", "hint")]);
  if (item.members) {
    const buttons = item.members.map((node) => button(node.name, () => choose(node)));
    fill("details", [make("h2", folded[item.element.id]), make("p", "Choose a node inside:", "hint"), make("div", buttons)]);
  } else {
    const arrivals = item.arrivals.map((c) => make("div", [button(`Step ${c.at}`, () => go(c.at)), `${c.value} from ${nodes[c.from].name}`]));
    fill("details", [
      make("h2", `${item.heading} (${item.kind})`),
      ...item.notes.map(note),
      ...heatMap("value", item.value),
      ...(item.grad ? heatMap("final gradient", item.grad) : []),
      arrivals.length && make("h4", "Contributions"),
      ...arrivals,
      ...(item.check ? [make("h4", "Finite-difference check"), make("p", item.check)] : []),
    ]);
  }
  $("details").scrollIntoView({ block: "nearest" });
}

function play(on = !timer) {
  clearInterval(timer);
  if (on && position === last) go(0);
  timer = on ? setInterval(() => go(position + 1), last > 200 ? 150 : 1400) : null;
  $("play").textContent = on ? "Pause" : "Play";
}

// Pan and zoom: (x, y) is the point of the picture at the middle of the frame.
const whole = { width: svg.viewBox.baseVal.width, height: svg.viewBox.baseVal.height };
const view = { x: 0, y: 0, scale: 1 }, pointers = new Map();
let dragged = false;

function look(change = {}) {
  Object.assign(view, change);
  const width = svg.clientWidth / view.scale, height = svg.clientHeight / view.scale;
  svg.setAttribute("viewBox", [view.x - width / 2, view.y - height / 2, width, height].join(" "));
}
const fitting = () => Math.min(1.6, svg.clientWidth / whole.width, svg.clientHeight / whole.height) || 1;
const fit = () => look({ x: whole.width / 2, y: whole.height / 2, scale: fitting() });
const zoom = (factor) => look({ scale: Math.max(fitting() / 2, Math.min(5, view.scale * factor)) });

function follow(ids) {
  // Bring the step's boxes into the frame, and the first of them if not all fit.
  for (const id of ids.toReversed()) {
    const box = $(id).getBoundingClientRect(), frame = svg.getBoundingClientRect();
    const outside = (low, high) => Math.min(0, box[low] - frame[low] - 16) + Math.max(0, box[high] - frame[high] + 16);
    look({ x: view.x + outside("left", "right") / view.scale, y: view.y + outside("top", "bottom") / view.scale });
  }
}

svg.onwheel = (event) => { event.preventDefault(); zoom(Math.exp(-event.deltaY / 400)); };
svg.onpointerdown = (event) => { pointers.set(event.pointerId, event); dragged = false; };
onpointerup = onpointercancel = (event) => pointers.delete(event.pointerId);
onpointermove = (event) => {
  const before = pointers.get(event.pointerId), other = [...pointers.values()].find((p) => p !== before);
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  if (!before || (!dragged && apart(event, before) < 4)) return;
  dragged = true;
  pointers.set(event.pointerId, event);
  if (other) zoom(apart(event, other) / apart(before, other));
  else look({ x: view.x - (event.clientX - before.clientX) / view.scale, y: view.y - (event.clientY - before.clientY) / view.scale });
};
onkeydown = (event) => {
  const to = { ArrowRight: position + 1, ArrowLeft: position - 1, Home: 0, End: last }[event.key];
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (to !== undefined) go(to);
  else if (event.key === " " && event.target.tagName !== "BUTTON") play();
  else return;
  event.preventDefault();
};
$("back").onclick = () => go(position - 1);
$("forward").onclick = () => go(position + 1);
$("play").onclick = () => play();
$("slider").max = last;
$("slider").oninput = (event) => go(+event.target.value);
$("zoom-in").onclick = () => zoom(1.3);
$("zoom-out").onclick = () => zoom(1 / 1.3);
$("fit").onclick = fit;

svg.insertAdjacentHTML("afterbegin", '<marker id="reverse" viewBox="0 0 10 10" refX="2" refY="5" markerWidth="4" markerHeight="4" orient="auto"><path d="M10 0 0 5 10 10z" data-fill="grad"/></marker>');
document.querySelector("main").classList.toggle("wide", whole.width > 2.6 * whole.height);
new ResizeObserver(() => {
  // Fit the whole picture if it can still be read. Otherwise start at its left, and follow the steps.
  fit();
  if (view.scale < 0.7) look({ scale: 0.85, x: Math.min(view.x, svg.clientWidth / 1.7) });
  go(position);
}).observe($("graph"));
go(0);
choose(null);
