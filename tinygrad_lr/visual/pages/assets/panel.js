// The words beside the picture: the current step, and the details of the chosen node.
const MOST_RESULTS = 3;
const note = (content) => make("p", ["! ", content], "note");

function link(text, position, changes = {}) {
  const element = Object.assign(make("a", text), { href: `#step=${position}` });
  element.onclick = (event) => { event.preventDefault(); go(position, changes); };
  return element;
}

// A name leads to its node's step in this pass. A leaf has none, so leads to where its gradient is completed.
function nameLink(node) {
  const own = currentStep()?.phase === "backward" ? (node.passedBack ?? node.computed) : node.computed;
  return own ? link(node.name, own) : link(node.name, node.arrivals.at(-1)?.at ?? state.position, { chosen: [node.id], path: null });
}

// The text, with a link for each mention of these nodes.
function linked(text, ids) {
  const byName = new Map(ids.filter((id) => id !== null).map((id) => [nodes[id].name, nodes[id]]));
  const names = [...byName.keys()].sort((a, b) => b.length - a.length).map((name) => name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const pieces = text.split(new RegExp(`(?<![\\w.#])(${names.join("|")})(?![\\w#(])`));
  return pieces.map((piece, i) => (i % 2 ? nameLink(byName.get(piece)) : piece));
}

function tellStart() {
  fill($("result"), []);
  fill($("working"), [
    make("p", "Before the first step", "phase"),
    make("h2", `How does ${nodes.at(-1).name} depend on each parameter?`),
    findings.map(({ text, step }) => note([text, " ", link(`Go to step ${step}`, step, { into: true })])),
    make("p", "First each value is computed from its inputs. Then gradients flow back, youngest node first: each op multiplies the gradient that reached it by its own local derivative, and a node that was used several times adds up what it gets."),
    make("p", `Press Forward or Play, or use the arrow keys. Choose a box to ${views.length > 1 ? "open it, or to " : ""}see its details.`, "hint"),
  ]);
}

function tell(step) {
  const node = nodes[step.node], inputs = [...new Set(node.inputs)].filter((id) => id !== null);
  const near = [node.id, ...inputs, ...node.arrivals.slice(0, 3).map((c) => c.from)];
  const nearTo = (c) => [...near, ...nodes[c.to].arrivals.filter(({ at }) => at >= state.position).slice(0, 5).map(({ from }) => from)];
  const rows = (pairs, ids) => make("dl", pairs.map(([what, line]) => [make("dt", what), make("dd", linked(line, ids))]));
  const card = (c) => make("div", [make("h3", linked(c.title, near)), rows(c.rows.slice(0, -1), nearTo(c)), arraysSent(node, c)], "card");
  const shown = step.phase === "forward" ? [...inputs.slice(0, 3), node.id].map((id) => nodes[id]).filter(({ value }) => value.numbers) : [];
  const isBackward = step.contributions.length > 0, many = step.contributions.length > MOST_RESULTS;
  const results = isBackward ? step.contributions.map((c) => make("div", linked(c.rows.at(-1)[1], nearTo(c)))) : [make("div", linked(step.rows.at(-1)[1], near))];
  const cards = step.contributions.slice(0, 50).map(card);
  if (many) cards.forEach((one, i) => one.append(make("p", results[i].cloneNode(true).textContent, "sum")));
  fill($("working"), [
    make("p", step.phase === "forward" ? "Forward pass →" : "← Backward pass", "phase"),
    make("h2", linked(step.title, near)),
    step.notes.map(note),
    rows(isBackward ? step.rows : step.rows.slice(0, -1), near),
    shown.length && make("div", shown.map(({ name, value }) => figure(name, value)), "arrays"),
    isBackward && make("div", cards, "cards"),
  ]);
  fill($("result"), many ? [results[0], make("div", `and ${results.length - 1} more`)] : results);
  $("working").scrollTop = 0;
}

// What a contribution is made from, and what it comes to.
function arraysSent(node, c) {
  const target = nodes[c.to], isOnly = target.arrivals.length === 1;
  const name = isOnly ? `${target.name}.grad` : "contribution", grid = isOnly ? target.grad : (c.value ?? { text: c.text });
  const factors = c.sum?.factors.map((factor) => (factor.grid ? factor : {
    ...factor, name: nodes[factor.node].name + (factor.of === "grad" ? ".grad" : ""), grid: nodes[factor.node][factor.of],
  }));
  if (factors?.every((factor) => factor.grid.exact) && (grid.exact || !c.sum.axes)) return sumOfProducts(name, grid, factors, c.sum.axes);
  const figures = [[`${node.name}.grad`, node.grad], [name, grid]].filter(([, one]) => one.numbers);
  return figures.length && make("div", figures.map(([title, one]) => figure(title, one)), "arrays");
}

function tellDetails() {
  const { chosen, path } = state, node = nodes[chosen?.[0]];
  $("details").hidden = !chosen;
  if (!chosen) return;
  const close = Object.assign(button("Close", () => change({ chosen: null, path: null })), { id: "close" });
  if (chosen.length > 1) {
    return fill($("details"), [close, make("h2", "Choose one"), chosen.map((id) => button(nodes[id].name, () => change({ chosen: [id] })))]);
  }
  const goal = nodes.at(-1).name, ownSteps = [["Computed", node.computed], ["Passed back", node.passedBack]].filter(([, at]) => at);
  const stops = path?.map((id, i) => [i && " → ", link(nodes[id].name, nodes[id].passedBack ?? node.arrivals.at(-1).at, { into: true })]);
  fill($("details"), [
    close,
    make("h2", `${node.heading} (${node.kind})`),
    findings.filter((finding) => finding.node === node.id).map(({ text }) => note(text)),
    node.arrivals.length && button(path ? "Stop following" : `Follow to ${goal}`, () => change({ path: path ? null : pathFrom(node.id) })),
    path && make("p", [stops], "sum path"),
    path?.some((id) => nodes[id].arrivals.length > 1) && make("p", "Where the way forks, this takes the largest contribution.", "hint"),
    make("div", [figure("value", node.value), node.grad && figure("final gradient", node.grad)], "arrays"),
    ownSteps.map(([what, at]) => make("div", [`${what} at `, link(`step ${at}`, at)])),
    node.arrivals.length && make("h4", "Contributions"),
    node.arrivals.slice(0, 100).map((c) => make("div", [link(`Step ${c.at}`, c.at), `: ${c.text} from `, nameLink(nodes[c.from])])),
    node.arrivals.length > 100 && make("p", `and ${node.arrivals.length - 100} more`),
    node.check && [make("h4", "Finite-difference check"), make("p", node.check)],
  ]);
}
