// What Python worked out, with a few indices into it. The scripts do no calculus.
const { nodes, steps, views, findings, excerpts } = data;
const last = steps.length;
// Position 0 is before the first step. `path` is the nodes from the chosen one to the result, if it is being followed.
const state = { position: 0, view: 0, chosen: null, path: null };

nodes.forEach((node, id) => Object.assign(node, { id, arrivals: [] }));
steps.forEach((step, i) => step.contributions.forEach((c) => nodes[c.to].arrivals.push({ ...c, from: step.node, at: i + 1 })));
for (const view of views) view.boxOf = new Map(view.boxes.flatMap((box) => box.nodes.map((id) => [id, box])));

const currentStep = () => steps[state.position - 1];

// The inputs that a step reads, or sends a gradient to.
function linksOf(step) {
  if (step?.phase !== "forward") return step?.contributions ?? [];
  return nodes[step.node].inputs.map((to, position) => ({ to, position })).filter((link) => link.to !== null);
}

// The nearest view, going outwards from this one, in which the node is computed.
function viewAround(id, view) {
  while (views[view].parent !== null && (views[view].boxOf.get(id)?.isInput ?? true)) view = views[view].parent;
  return view;
}

// The view in which the node has a box of its own.
function viewInside(id, view) {
  view = viewAround(id, view);
  while (views[view].boxOf.get(id).view) view = views[view].boxOf.get(id).view;
  return view;
}

// From a node to the result, by the largest contribution at each fork.
function pathFrom(id) {
  const path = [id];
  for (let node = nodes[id]; node.arrivals.length; node = nodes[path.at(-1)]) {
    path.push(node.arrivals.reduce((a, b) => (b.norm > a.norm ? b : a)).from);
  }
  return path;
}
