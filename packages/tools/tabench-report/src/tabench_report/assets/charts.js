"use strict";
// Draws a chart as SVG. Every number was computed beforehand, and names are only ever set as text.

const MARKERS = {
  o: "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  s: "m-3.5-3.5h7v7h-7z",
  "^": "m0-5l4.7 8.5h-9.4z",
  D: "m0-5l5 5-5 5-5-5z",
  v: "m0 5l4.7-8.5h-9.4z",
};
const numeric = (value) => (value === "inf" ? Infinity : value);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function shape(parent, name, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

function shown(value, scale) {
  if (!Number.isFinite(value)) return "censored";
  if (scale === "share" || scale === "difference") return `${Math.round(100 * value)}%`;
  const plain = value === 0 || (Math.abs(value) >= 0.01 && Math.abs(value) < 1e6);
  return plain ? String(Number(value.toPrecision(4))) : value.toExponential(1);
}

function ticks([low, high], scale, most) {
  const found = [];
  if (scale.startsWith("log")) {
    const base = scale === "log2" ? 2 : 10;
    const [first, last] = [low, high].map((value) => Math.log(value) / Math.log(base));
    const step = Math.ceil((last - first) / most);
    for (let power = Math.ceil(first / step) * step; power <= last; power += step) {
      const raised = [...String(power)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("");
      const plain = base === 2 || (power >= 0 && power < 3);
      found.push([base ** power, plain ? String(base ** power) : `10${raised}`]);
    }
    return found;
  }
  const unit = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = unit * [1, 2, 2.5, 5, 10, 20].find((size) => (high - low) / (unit * size) <= most);
  for (let count = 0, first = Math.ceil(low / step); count <= most; count++) {
    const value = (first + count) * step;
    if (value <= high) found.push([value, shown(value, scale)]);
  }
  return found;
}

function projection([low, high], scale, start, end) {
  const warp = scale.startsWith("log") ? Math.log : (value) => value;
  return (value) => {
    const share = (warp(Math.min(Math.max(value, low), high)) - warp(low)) / (warp(high) - warp(low));
    return Math.round(10 * (start + share * (end - start))) / 10;
  };
}

// Returns the marks that a pointer can ask about.
function drawChart(svg, chart, looks, width) {
  const height = Math.round(Math.min(Math.max(0.72 * width, 220), 300));
  const [left, right, top, bottom] = [56, width - 8, 10, height - 40];
  const px = projection(chart.limits[0], chart.x_scale, left, right);
  const py = projection(chart.limits[1], chart.y_scale, bottom, top);
  const label = (x, y, text, more) => shape(svg, "text", { x, y, "text-anchor": "middle", ...more }, text);
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  for (const [value, text] of ticks(chart.limits[0], chart.x_scale, Math.floor(width / 48))) {
    shape(svg, "path", { d: `M${px(value)} ${top}V${bottom}`, stroke: "#edf0f3" });
    label(px(value), bottom + 16, text);
  }
  for (const [value, text] of ticks(chart.limits[1], chart.y_scale, 7)) {
    shape(svg, "path", { d: `M${left} ${py(value)}H${right}`, stroke: "#edf0f3" });
    label(left - 6, py(value) + 4, text, { "text-anchor": "end" });
  }
  shape(svg, "path", { d: `M${left} ${top}V${bottom}H${right}`, stroke: "#aab2bc", fill: "none" });
  label((left + right) / 2, height - 6, capital(chart.x_label));
  label(-(top + bottom) / 2, 10, capital(chart.y_label), { transform: "rotate(-90)" });

  const marks = [];
  for (const series of chart.series) {
    const look = looks.get(series.model);
    const group = shape(svg, "g", { "data-model": look.index, fill: look.colour });
    const [xs, ys] = [series.x.map(px), series.y.map(numeric)];
    ys.forEach((y, knot) => {
      if (Number.isFinite(y)) marks.push({ x: xs[knot], y: py(y), group, series, knot });
    });
    if (chart.points) {
      const d = xs.map((x, knot) => `M${x} ${py(ys[knot])}${MARKERS[look.marker]}`).join("");
      shape(group, "path", { d, stroke: "#fff", "stroke-width": 0.7, opacity: 0.9 });
      continue;
    }
    if (series.low) {
      const edge = (ends) => xs.flatMap((x, knot) => [x, xs[knot + 1] ?? right].map((at) => `${at},${py(numeric(ends[knot]))}`));
      shape(group, "polygon", { points: [...edge(series.low), ...edge(series.high).reverse()].join(" "), opacity: 0.14 });
    }
    const progress = chart.kind === "progress";
    let [d, drawing] = progress ? ["", false] : [`M${left} ${py(0)}`, true];
    ys.forEach((y, knot) => {
      if (drawing) d += `H${xs[knot]}`;
      if (Number.isFinite(y)) d += drawing ? `V${py(y)}` : `M${xs[knot]} ${py(y)}`;
      drawing = Number.isFinite(y);
    });
    const pen = { fill: "none", stroke: look.colour, "stroke-linejoin": "round" };
    if (progress && drawing) {
      shape(group, "path", { d: `M${xs.at(-1)} ${py(ys.at(-1))}H${right}`, ...pen, opacity: 0.35 });
      shape(group, "circle", { cx: xs.at(-1), cy: py(ys.at(-1)), r: 2.8 });
    }
    const dashes = look.dashes.map((dash) => 1.8 * dash).join(" ") || "none";
    shape(group, "path", { d: progress ? d : `${d}H${right}`, ...pen, "stroke-width": 1.8, "stroke-dasharray": dashes });
  }
  return marks;
}
