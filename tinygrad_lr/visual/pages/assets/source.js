// The user's code, with the line of the current step lit, and the lines that called it marked.
const sourceLines = excerpts.map(({ lines }) => lines.map(([number, text]) => {
  const line = make("div", text || " ");
  line.dataset.line = number;
  return line;
}));
fill($("source"), excerpts.map(({ title }, i) => [make("h4", title), sourceLines[i]]));
$("source").hidden = !excerpts.length;

function lightSource() {
  const pane = $("source");
  for (const line of pane.querySelectorAll(".current, .calling")) line.className = "";
  for (const [depth, [excerpt, first, last]] of [...(nodes[currentStep()?.node]?.lines ?? []).entries()].reverse()) {
    for (const line of sourceLines[excerpt]) {
      if (first <= +line.dataset.line && +line.dataset.line <= last) line.className = depth ? "calling" : "current";
    }
  }
  const lit = pane.querySelector(".current");
  if (lit && (lit.offsetTop < pane.scrollTop || lit.offsetTop + lit.offsetHeight > pane.scrollTop + pane.clientHeight)) {
    pane.scrollTop = lit.offsetTop - (pane.clientHeight - lit.offsetHeight) / 2;
  }
}
