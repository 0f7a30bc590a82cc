// Pan and zoom. (x, y) is the point of the picture that is at the middle of the frame.
const camera = { x: 0, y: 0, scale: 1, svg: null, width: 0, height: 0, dragged: false };
const frame = $("picture"), pointers = new Map();

function look(change = {}) {
  const { x, y, scale, svg } = Object.assign(camera, change);
  const width = frame.clientWidth / scale, height = frame.clientHeight / scale;
  svg.setAttribute("viewBox", [x - width / 2, y - height / 2, width, height].join(" "));
}
const fitting = () => Math.min(1.6, frame.clientWidth / camera.width, frame.clientHeight / camera.height) || 1;
const fit = () => look({ x: camera.width / 2, y: camera.height / 2, scale: fitting() });
const zoom = (factor) => look({ scale: Math.max(fitting() / 2, Math.min(5, camera.scale * factor)) });

// Fit a new picture if it can still be read. Otherwise start at its top left, and follow the steps.
function pointAt(svg) {
  Object.assign(camera, { svg, width: svg.viewBox.baseVal.width, height: svg.viewBox.baseVal.height });
  fit();
  if (camera.scale < 1) look({ scale: 1, x: Math.min(camera.x, frame.clientWidth / 2), y: Math.min(camera.y, frame.clientHeight / 2 - 30) });
}

// Bring these elements into the frame, and the first of them if not all fit.
function follow(elements) {
  for (const element of elements.toReversed()) {
    const box = element.getBoundingClientRect(), edge = frame.getBoundingClientRect();
    const buttons = { left: 0, top: Math.max($("trail").offsetHeight, $("zoom").offsetHeight) + 6 };
    const outside = (low, high) => Math.min(0, box[low] - edge[low] - buttons[low] - 6) + Math.max(0, box[high] - edge[high] + 6);
    look({ x: camera.x + outside("left", "right") / camera.scale, y: camera.y + outside("top", "bottom") / camera.scale });
  }
}

frame.onwheel = (event) => {
  if (window !== parent && !event.ctrlKey && !event.metaKey) return; // in a notebook, the wheel scrolls the notebook
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 400));
};
if (window !== parent) frame.classList.add("embedded");
frame.onpointerdown = (event) => { pointers.set(event.pointerId, event); camera.dragged = false; };
onpointerup = onpointercancel = (event) => pointers.delete(event.pointerId);
onpointermove = (event) => {
  const before = pointers.get(event.pointerId), other = [...pointers.values()].find((p) => p !== before);
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  if (!before || (!camera.dragged && apart(event, before) < 4)) return;
  camera.dragged = true;
  pointers.set(event.pointerId, event);
  if (other) zoom(apart(event, other) / apart(before, other));
  else look({ x: camera.x - (event.clientX - before.clientX) / camera.scale, y: camera.y - (event.clientY - before.clientY) / camera.scale });
};
$("zoom-in").onclick = () => zoom(1.3);
$("zoom-out").onclick = () => zoom(1 / 1.3);
$("fit").onclick = fit;
