// Reading what a student types: numbers, + - * / ^, brackets and a few functions. Nothing is run as code.
const FUNCTIONS = { exp: Math.exp, log: Math.log, ln: Math.log, sqrt: Math.sqrt, tanh: Math.tanh, sin: Math.sin, cos: Math.cos };
const CONSTANTS = { e: Math.E, pi: Math.PI, inf: Infinity, nan: NaN };
const RESPELLED = { "**": "^", "−": "-", "×": "*", "·": "*", "÷": "/" };

// Throws a SyntaxError that says what it could not read.
function calculate(text) {
  const pieces = text.toLowerCase().match(/(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[a-z]+|\*\*|\S/g) ?? [];
  const tokens = pieces.map((piece) => (Object.hasOwn(RESPELLED, piece) ? RESPELLED[piece] : piece));
  const take = (token) => tokens[0] === token && tokens.shift();
  const refuse = (advice) => { throw new SyntaxError(`Cannot read ${tokens.length ? `"${tokens[0]}"` : "the end"}: ${advice}.`); };

  function sum() {
    let total = product();
    while (["+", "-"].includes(tokens[0])) total = tokens.shift() === "+" ? total + product() : total - product();
    return total;
  }
  function product() {
    let total = signed();
    while (["*", "/"].includes(tokens[0])) total = tokens.shift() === "*" ? total * signed() : total / signed();
    return total;
  }
  function signed() { // as in Python, -2^2 is -4
    if (take("-")) return -signed();
    if (take("+")) return signed();
    const base = atom();
    return take("^") ? base ** signed() : base;
  }
  function atom() {
    if (/\d/.test(tokens[0] ?? "")) return +tokens.shift();
    if (Object.hasOwn(CONSTANTS, tokens[0])) return CONSTANTS[tokens.shift()];
    const apply = Object.hasOwn(FUNCTIONS, tokens[0]) ? FUNCTIONS[tokens.shift()] : (x) => x;
    if (!take("(")) refuse(`use numbers, + - * / ^, brackets, and ${Object.keys(FUNCTIONS).join(", ")}`);
    const inside = sum();
    if (!take(")")) refuse("a bracket is still open");
    return apply(inside);
  }
  const result = sum();
  if (tokens.length) refuse(tokens[0] === "," ? "write decimals with a point, as in 0.5" : "write each product with *");
  return result;
}
