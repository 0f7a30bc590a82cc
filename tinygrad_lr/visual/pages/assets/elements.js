// Making elements. Text is only ever set as text, so a user's label cannot become markup.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

function make(tag, content = [], className = "") {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...[content].flat(Infinity).filter(Boolean));
  return element;
}
const button = (text, onclick) => Object.assign(make("button", text), { onclick });
const fill = (element, children) => element.replaceChildren(...children.flat(Infinity).filter(Boolean));
const range = (n) => [...Array(n).keys()];
