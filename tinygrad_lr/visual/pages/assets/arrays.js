// Laying out an array's entries, which are numbered in reading order.
const show = (x, digits = 4) => (Number.isFinite(x) ? String(+x.toPrecision(digits)) : String(x).toLowerCase().replace("inity", ""));
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
const entryAt = (i, shape) => shape.map((n, axis) => Math.floor(i / sizeOf(shape.slice(axis + 1))) % n);
const subscript = (entry) => (entry.length ? `[${entry.join(", ")}]` : "");

// A table for each matrix, under a label if there are several. `cell(i)` makes the td of entry i.
function tables(shape, cell) {
  const [height, width] = [1, 1, ...shape].slice(-2), outer = shape.slice(0, -2);
  const table = (k) => make("table", range(height).map((row) => make("tr", range(width).map((column) => cell((k * height + row) * width + column)))));
  return make("div", range(sizeOf(outer)).map((k) => make("div", [outer.length && make("small", subscript(entryAt(k, outer))), table(k)])), "slices");
}
