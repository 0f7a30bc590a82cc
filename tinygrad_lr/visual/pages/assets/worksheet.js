// Marking each answer as it is typed, against the answers and slips that Python worked out.
const asNumber = (text) => +text.replace("inf", "Infinity");

// Answers are kept in the browser. Where that is refused, as in some private windows, the sheet still works.
const storage = {
  name: `tinygrad_lr worksheet 1 ${data.key}`,
  read() { try { return JSON.parse(localStorage.getItem(this.name)) ?? []; } catch { return []; } },
  write(answers) { try { localStorage.setItem(this.name, JSON.stringify(answers)); } catch { /* nothing is kept */ } },
};

function agrees(given, expected, noise) {
  const right = asNumber(expected);
  return Object.is(given, right) || (Number.isFinite(right) && Math.abs(given - right) <= data.tolerance * Math.abs(right) + noise);
}

// Two digits will do, and a half may go either way.
const isRounded = (given, right) => [1 - 1e-9, 1 + 1e-9].some((nudge) => given === +(right * nudge).toPrecision(2));

// But 10 is not 10.4 rounded, if it is exactly what a slip would give.
function isRightAt(question, i, given) {
  const isSlip = question.slips.some(([answer]) => Math.abs(asNumber(answer[i]) / given - 1) < 1e-9);
  return agrees(given, question.answer[i], question.noise) || (isRounded(given, asNumber(question.answer[i])) && !isSlip);
}

// While the student is still typing, only a right answer is remarked on.
function mark(question, isTyping) {
  const { inputs, verdict, noise } = question, given = [];
  let problem = null;
  inputs.forEach((input, i) => {
    let isRight = false;
    try {
      isRight = input.value.trim() !== "" && isRightAt(question, i, (given[i] = calculate(input.value)));
    } catch (error) {
      problem ??= error.message;
    }
    input.className = isRight ? "right" : "";
    input.ariaInvalid = !isRight && input.value.trim() !== "" && input !== isTyping;
  });
  question.isRight = inputs.every((input) => input.className === "right");
  const isWrong = inputs.some((input) => input.ariaInvalid === "true");
  const slip = question.slips.find(([answer]) => answer.every((x, i) => i in given && (agrees(given[i], x, noise) || isRounded(given[i], asNumber(x)))));
  const isClose = given.length && given.every((x, i) => Math.abs(x / asNumber(question.answer[i]) - 1) < 5 * data.tolerance);
  const advice = slip?.[1] ?? (isClose ? "It is close: keep more digits." : "");
  verdict.textContent = question.isRight ? "✓ Right." : isWrong ? (problem ?? `✗ Not yet. ${advice}`) : "";
  verdict.classList.toggle("right", question.isRight);
  if (question.blank) {
    question.blank.textContent = question.isRight ? show(asNumber(question.answer[0])) : "";
  }
  $("score").value = `${data.questions.filter((one) => one.isRight).length} of ${data.questions.length} right.`;
}

function ask(question) {
  const { name, shape } = question, box = $(question.box);
  question.inputs = question.answer.map((_, i) => Object.assign(make("input"), {
    ariaLabel: name + subscript(entryAt(i, shape)), autocomplete: "off", autocapitalize: "off", spellcheck: false, enterKeyHint: "next",
    oninput: (event) => { mark(question, event.target); storage.write(inputs.map((input) => input.value)); },
    onfocus: () => box.classList.add("current"),
    onblur: () => { box.classList.remove("current"); mark(question); },
  }));
  question.verdict = Object.assign(make("p", "", "verdict"), { ariaLive: "polite" });
  if (!shape.length && data.questions.filter((one) => one.box === question.box).length === 1) {
    question.blank = box.appendChild([...box.querySelectorAll("text")].at(-1).cloneNode()); // it lies on the box's empty line
    question.blank.classList.add("solved");
  }
  const hint = make("p", question.hint, "hint"), worked = make("pre", question.worked);
  const help = button("", () => question.showHelp((question.level + 1) % 3));
  question.showHelp = (level) => {
    [question.level, hint.hidden, worked.hidden] = [level, level < 1, level < 2];
    help.textContent = ["Hint", "Worked step", "Hide"][level];
  };
  question.showHelp(0);
  const cells = tables(shape, (i) => make("td", question.inputs[i]));
  return make("li", [make("div", [`${name} =`, cells, help], shape.length ? "ask" : "ask single"), question.verdict, hint, worked]);
}

$("title").textContent = document.title;
$("seed").textContent = data.seed ? `The backward pass starts from the seed ${data.seed}.` : "";
$("picture").innerHTML = data.svg; // Graphviz has escaped the labels
const svg = $("picture").firstElementChild;
svg.style.setProperty("--least", `${svg.viewBox.baseVal.width}px`); // on a phone it scrolls, and stays legible
fill($("given"), data.given.map(({ heading, shape, cells }) => make("div", [`${heading} =`, tables(shape, (i) => make("td", cells[i]))], shape.length ? "" : "single")));
fill($("questions"), data.questions.map(ask));
const inputs = data.questions.flatMap((question) => question.inputs);

function restore(answers) {
  inputs.forEach((input, i) => (input.value = answers[i] ?? ""));
  for (const question of data.questions) mark(question);
}
restore(storage.read());
$("clear").onclick = () => {
  if (!confirm("Clear all of your answers?")) return;
  storage.write([]);
  restore([]);
  for (const question of data.questions) question.showHelp(0);
};
// Enter marks the answer, and moves on unless it is wrong.
$("questions").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !inputs.includes(event.target)) return;
  const question = data.questions.find((one) => one.inputs.includes(event.target));
  mark(question);
  if (event.target.ariaInvalid !== "true" || event.target !== question.inputs.at(-1)) inputs[inputs.indexOf(event.target) + 1]?.focus();
});
