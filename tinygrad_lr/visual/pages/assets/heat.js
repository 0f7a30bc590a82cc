// An array as a table or a heat map, and the sum that makes one entry of a gradient.
const MOST_TERMS = 64;
const BLUE = [40, 110, 220], ORANGE = [232, 110, 40], RED = [220, 0, 60];
const hue = (x) => (!Number.isFinite(x) ? RED : x < 0 ? BLUE : ORANGE);

function numbersOf(grid) {
  if (!grid.decoded) {
    const letters = atob(grid.numbers), bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    grid.decoded = new Float64Array(bytes.buffer);
  }
  return grid.decoded;
}

// Returns the element, with a method `light(entries)`.
function figure(name, grid, onPick) {
  const caption = make("figcaption", [make("b", name), !grid.small && ` ${grid.text}`]);
  const element = make("figure", caption, onPick ? "pickable" : "");
  if (!grid.numbers) return Object.assign(element, { light() {} });
  const numbers = numbersOf(grid);
  const largest = numbers.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 1e-300);
  const strengthOf = (x) => (Number.isFinite(x) ? Math.abs(x) / largest : 1);
  element.append((grid.small ? asTable : asHeatMap)(element, grid, strengthOf, onPick));
  element.light(null);
  return element;
}

function asTable(element, grid, strengthOf, onPick) {
  const cells = [...numbersOf(grid)].map((x, i) => {
    const cell = Object.assign(make("td", show(x)), { onclick: () => onPick?.(i) });
    cell.style.background = `rgba(${hue(x)}, ${0.45 * strengthOf(x)})`;
    return cell;
  });
  element.light = (entries) => cells.forEach((cell, i) => cell.classList.toggle("lit", !!entries?.has(i)));
  return tables(grid.shape, (i) => cells[i]);
}

function asHeatMap(element, grid, strengthOf, onPick) {
  const { rows, columns, labels } = grid, numbers = numbersOf(grid), room = labels.length > 1 ? 70 : 170;
  const side = Math.max(2, Math.min(14, Math.floor(room / Math.max(rows, columns / 1.6))));
  const canvases = labels.map((_, k) => {
    const canvas = Object.assign(make("canvas"), { width: columns, height: rows });
    const under = (event) => (k * rows + Math.min(rows - 1, Math.floor(event.offsetY / side))) * columns + Math.min(columns - 1, Math.floor(event.offsetX / side));
    Object.assign(canvas.style, { width: `${side * columns}px`, height: `${side * rows}px` });
    canvas.onpointermove = (event) => (canvas.title = `${grid.exact ? subscript(entryAt(under(event), grid.shape)) : ""} ${show(numbers[under(event)])}`);
    canvas.onclick = (event) => onPick?.(under(event));
    return canvas;
  });
  element.light = (entries) => canvases.forEach((canvas, k) => {
    const image = new ImageData(columns, rows), pixels = new Uint32Array(image.data.buffer);
    for (let at = 0, i = k * rows * columns; at < rows * columns; at++, i++) {
      const strength = strengthOf(numbers[i]);
      const alpha = !entries ? strength && 0.08 + 0.92 * strength : entries.has(i) ? 0.5 + strength / 2 : strength / 6;
      const [r, g, b] = hue(numbers[i]);
      pixels[at] = r | (g << 8) | (b << 16) | ((255 * alpha) << 24);
    }
    canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0); // the option keeps it off the GPU, which is slow to start
  });
  return make("div", canvases.map((canvas, k) => make("div", [labels[k] && make("small", labels[k]), canvas])), "slices");
}

// The terms that add up to entry i of `result`. Each is a list with an entry's number for each factor.
function termsOf(factors, result, i) {
  const lengths = {}, fixed = {};
  for (const { axes, grid } of factors) [...axes].forEach((axis, k) => (lengths[axis] = Math.max(lengths[axis] ?? 1, grid.shape[k])));
  entryAt(i, result.shape).forEach((at, k) => result.shape[k] > 1 && (fixed[result.axes[k]] = at));
  const summed = Object.keys(lengths).filter((axis) => !(axis in fixed)), shape = summed.map((axis) => lengths[axis]);
  return range(sizeOf(shape)).map((n) => {
    const at = { ...fixed, ...Object.fromEntries(entryAt(n, shape).map((x, k) => [summed[k], x])) };
    return factors.map(({ axes, grid }) => [...axes].reduce((flat, axis, k) => flat * grid.shape[k] + (at[axis] % grid.shape[k]), 0));
  });
}

// The sum in names, and then in numbers with as many digits as it takes to be true as printed.
function sumWrittenOut(left, factors, terms) {
  const add = (rows) => rows.reduce((total, row) => total + sizeOf(row), 0);
  let products = terms.map((term) => term.map((i, k) => numbersOf(factors[k].grid)[i]));
  const total = show(add(products)), rest = products.length - MOST_TERMS;
  if (rest > 0) products = [...products.slice(0, MOST_TERMS), [add(products.slice(MOST_TERMS))]];
  const digits = range(14).map((n) => n + 4).find((n) => show(add(products.map((row) => row.map((x) => +show(x, n))))) === total) ?? 17;
  const named = (term) => term.map((i, k) => factors[k].name + subscript(entryAt(i, factors[k].grid.shape).slice(0, factors[k].axes.length))).join(" * ");
  const names = terms.length > 4 ? [named(terms[0]), named(terms[1]), "...", named(terms.at(-1))] : terms.map(named);
  const numbers = products.map((row) => row.map((x) => (x < 0 ? `(${show(x, digits)})` : show(x, digits))).join(" * ")).join(" + ");
  const isBare = products.flat().length === 1;
  return [left, names.join(" + "), ...(isBare ? [] : [numbers]), total].join(" = ") + (rest > 0 ? `, with the last ${rest} terms as one` : "");
}

// The factors beside the result. Choosing an entry of the result lights up the entries that made it.
function sumOfProducts(name, grid, factors, axes) {
  const shape = grid.shape ?? [], figures = factors.map((factor) => figure(factor.name, factor.grid));
  const line = make("p", "Choose an entry of the last array to see where it came from.", "sum hint");
  let chosen = -1;
  const pick = (i) => {
    const terms = termsOf(factors, { shape, axes }, (chosen = i));
    figures.forEach((one, k) => one.light(new Set(terms.map((term) => term[k]))));
    result.light(new Set([i]));
    Object.assign(line, { className: "sum", textContent: sumWrittenOut(name + subscript(entryAt(i, shape)), factors, terms) });
    if (line.isConnected) line.scrollIntoView({ block: "nearest" });
  };
  const result = figure(name, grid, pick), next = button("Next entry", () => pick((chosen + 1) % sizeOf(shape)));
  if (!shape.length) pick(0);
  return [make("div", [figures, result], "arrays"), shape.length && next, line];
}
