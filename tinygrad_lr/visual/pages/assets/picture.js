// The open view's picture, showing what is known at this step.
let drawn = null;

function drawView(view) {
  const hadFocus = $("graph").contains(document.activeElement);
  drawn = view;
  frame.innerHTML = view.svg; // Graphviz has escaped the labels
  pointAt(frame.firstElementChild);
  for (const box of view.boxes) {
    const element = (box.element = $(box.id));
    const texts = (kind) => [...element.querySelectorAll(`text[data-fill=${kind}]`)].map((text) => [text, text.textContent]);
    box.texts = { value: texts("value"), grad: texts("grad") };
    const act = () => (box.view ? change({ view: box.view }) : change({ chosen: box.nodes, path: null }));
    Object.assign(element, { tabIndex: 0, role: "button", onclick: () => camera.dragged || act() });
    // A handler that returns false swallows its key, so these return nothing.
    element.addEventListener("keydown", (event) => { if (event.key === "Enter") act(); });
    element.addEventListener("focus", () => { if (element.matches(":focus-visible")) follow([element]); });
  }
  // Running sums vary in length, so the numbers hang from their right ends.
  const numbers = [...frame.querySelectorAll("text[data-fill=value], text[data-fill=grad]")].map((text) => [text, text.getBBox()]);
  for (const [text, { x, width }] of numbers.filter(([, size]) => size.width)) {
    text.setAttribute("x", x + width);
    text.setAttribute("text-anchor", "end");
  }
  const around = [];
  for (let at = view.parent; at !== null; at = views[at].parent) around.unshift(button(at ? views[at].title : "Whole graph", () => change({ view: at })));
  fill($("trail"), around.length ? [around, make("b", view.title), button("Close", () => change({ view: view.parent }))] : []);
  if (hadFocus) view.boxes[0].element.focus({ preventScroll: true });
}

function light() {
  const view = views[state.view], step = currentStep(), { position } = state;
  if (view !== drawn) drawView(view);
  const boxOf = (id) => view.boxOf.get(id), current = boxOf(step?.node), links = current ? linksOf(step).filter((link) => boxOf(link.to)) : [];
  const involved = links.map((link) => boxOf(link.to)), onPath = (state.path ?? []).map(boxOf);
  for (const box of view.boxes) {
    const sum = box.sums.findLast(([at]) => at <= position)?.[1];
    for (const [kind, instead] of [["value", "?"], ["grad", sum ?? "?"]]) {
      box.texts[kind].forEach(([text, words], i) => (text.textContent = box[kind] <= position ? words : i ? "" : instead));
    }
    box.texts.grad[0]?.[0].classList.toggle("partial", box.grad > position && !!sum);
    const classes = {
      ahead: box.starts > position, unknown: box.grad > position, current: box === current,
      involved: box !== current && involved.includes(box), chosen: box === boxOf(state.chosen?.[0]), "on-path": onPath.includes(box),
    };
    for (const name in classes) box.element.classList.toggle(name, classes[name]);
  }
  const pathArrows = new Set(onPath.slice(1).map((box, i) => `${onPath[i]?.id} ${box?.id}`));
  for (const [id, stands] of Object.entries(view.links)) {
    const isUsed = ([source, at, target]) => target === current?.id && links.some((link) => boxOf(link.to).id === source && (at < 0 || at === link.position));
    $(id).classList.toggle("current", stands.some(isUsed));
    $(id).classList.toggle("on-path", stands.some(([source, , target]) => pathArrows.has(`${source} ${target}`)));
  }
  return [current, ...involved.slice(0, 4)].filter(Boolean).map((box) => box.element);
}
