// Moving between steps and views, by button, key or address.
const SECONDS_A_STEP = 1.4;
let timer = null;

function change(changes) {
  const before = { ...state }, { position, view } = Object.assign(state, changes), step = currentStep();
  const inStep = light();
  if (position !== before.position || view !== before.view || changes.redraw) follow(inStep);
  if (position !== before.position || changes.redraw) {
    document.body.className = step?.phase ?? "";
    $("slider").value = position;
    $("place").value = `Step ${position} of ${last}`;
    $("back").disabled = position === 0;
    $("forward").disabled = $("into").disabled = $("over").disabled = position === last;
    if (position === last) play(false);
    step ? tell(step) : tellStart();
    lightSource();
  }
  if (state.chosen !== before.chosen || state.path !== before.path) tellDetails();
  writeAddress();
}

// Browsers refuse many changes of address in a short time, so after one the next must wait.
let addressTimer = null;
function writeAddress() {
  const address = `#step=${state.position}${state.view ? `&in=${state.view}` : ""}`;
  if (addressTimer || location.hash === address || location.protocol === "about:") return; // in a notebook it has none
  history.replaceState(null, "", address);
  addressTimer = setTimeout(() => { addressTimer = null; writeAddress(); }, 330);
}

// Go to a step, closing views until it is in sight. With `into`, open them until it has its own box.
function go(to, { into, ...changes } = {}) {
  const position = Math.max(0, Math.min(last, to)), id = steps[position - 1]?.node;
  change({ position, view: id === undefined ? 0 : (into ? viewInside : viewAround)(id, state.view), ...changes });
}

function stepOver() {
  let to = Math.min(last, state.position + 1);
  const { node, phase } = steps[to - 1], { boxOf } = views[viewAround(node, state.view)];
  while (boxOf.get(node).view && steps[to]?.phase === phase && boxOf.get(steps[to].node) === boxOf.get(node)) to++;
  go(to);
}

function play(on = !timer) {
  clearInterval(timer);
  if (on && state.position === last) go(0);
  timer = on ? setInterval(() => go(state.position + 1), (1000 * SECONDS_A_STEP) / $("speed").value) : null;
  $("play").textContent = on ? "Pause" : "Play";
}

function goToAddress() {
  const address = new URLSearchParams(location.hash.slice(1)), read = (name) => parseInt(address.get(name)) || 0;
  change({ position: Math.max(0, Math.min(last, read("step"))), view: views[read("in")] ? read("in") : 0, redraw: true });
}

const actions = {
  back: () => go(state.position - 1),
  forward: () => go(state.position + 1),
  into: () => go(state.position + 1, { into: true }),
  over: stepOver,
  play: () => play(),
};
for (const id in actions) $(id).onclick = actions[id];
const keys = {
  ArrowLeft: actions.back, ArrowRight: actions.forward, i: actions.into, o: actions.over, " ": actions.play,
  Home: () => go(0), End: () => go(last), Escape: () => change({ view: views[state.view].parent ?? 0 }),
};
addEventListener("keydown", (event) => {
  const isTaken = event.target.tagName === "SELECT" || (event.key === " " && event.target.tagName === "BUTTON");
  if (!Object.hasOwn(keys, event.key) || isTaken || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key]();
});
addEventListener("hashchange", goToAddress);
$("slider").max = last;
$("slider").oninput = (event) => go(+event.target.value);
$("speed").value = last > 200 ? 10 : 1;
$("speed").onchange = () => play(!!timer);
$("into").hidden = $("over").hidden = views.length === 1;
document.querySelector("main").classList.toggle("wide", data.isWide);

// A notebook may load the page while it is hidden, and then it has no size to fit the picture to.
let hadSize = frame.clientWidth > 0;
goToAddress();
new ResizeObserver(() => {
  if (hadSize) return look();
  [hadSize, drawn] = [frame.clientWidth > 0, null];
  change({ redraw: true });
}).observe(frame);
