
// The controls of each board.

const data = JSON.parse(document.getElementById("data").textContent);
const looks = new Map(data.looks.map(([model, look], index) => [model, { ...look, index }]));
const tip = document.getElementById("tip");

function element(parent, name, text) {
  return parent.appendChild(Object.assign(document.createElement(name), { textContent: text }));
}

function describe(chart, { series, knot }) {
  const y = (values) => shown(numeric(values[knot]), chart.y_scale);
  return [
    series.model,
    `${capital(chart.x_label)}: ${shown(series.x[knot], chart.x_scale)}`,
    `${capital(chart.y_label)}: ${y(series.y)}${series.low ? ` [${y(series.low)}, ${y(series.high)}]` : ""}`,
    ...(series.censored ? [`Censored: ${shown(series.censored[knot], "share")} of runs`] : []),
  ].join("\n");
}

function explain(svg, chart, marks) {
  const point = (event) => {
    const box = svg.getBoundingClientRect();
    const distance = (mark) => Math.hypot(box.left + mark.x - event.clientX, box.top + mark.y - event.clientY);
    const near = marks.filter((mark) => mark.group.checkVisibility() && distance(mark) < 24);
    const mark = event.type === "pointerleave" ? undefined : near.sort((a, b) => distance(a) - distance(b))[0];
    for (const group of svg.querySelectorAll("g")) group.classList.toggle("dim", !!mark && group !== mark.group);
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = describe(chart, mark);
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  };
  svg.onpointermove = svg.onpointerleave = point;
}

function toggleModels(board) {
  const off = new Set([...board.querySelectorAll("[name=model]:not(:checked)")].map((box) => box.value));
  for (const node of board.querySelectorAll("[data-model]")) node.toggleAttribute("hidden", off.has(node.dataset.model));
}

function show(board, charts) {
  const chosen = new FormData(board.querySelector("form"));
  const [axis, target, statistic] = [chosen.get("axis"), Number(chosen.get("target")), chosen.get("statistic")];
  for (const sheet of board.querySelectorAll("[data-axis]")) {
    sheet.hidden = sheet.dataset.axis !== axis || Number(sheet.dataset.target) !== target;
  }
  const current = charts.filter(
    (chart) => (chart.axis ?? axis) === axis && (chart.target ?? target) === target && (chart.statistic ?? statistic) === statistic,
  );
  for (const grid of board.querySelectorAll(".charts")) {
    const own = grid.dataset.kinds.split(" ").flatMap((kind) => current.filter((chart) => chart.kind === kind));
    grid.replaceChildren();
    const canvases = own.map((chart) => {
      const figure = element(grid, "figure", "");
      figure.dataset.kind = chart.kind;
      element(figure, "h4", chart.title);
      const svg = shape(figure, "svg", { role: "img", "aria-label": `${chart.title}: ${chart.y_label} against ${chart.x_label}` });
      if (chart.caption) element(figure, "figcaption", chart.caption);
      return svg;
    });
    const width = canvases[0]?.getBoundingClientRect().width;
    canvases.forEach((svg, place) => explain(svg, own[place], drawChart(svg, own[place], looks, width)));
  }
  toggleModels(board);
}

document.querySelectorAll(".board").forEach((board, place) => {
  let width = board.clientWidth;
  const redraw = () => show(board, data.charts[place]);
  board.querySelector("form").onchange = (event) => (event.target.name === "model" ? toggleModels(board) : redraw());
  addEventListener("resize", () => {
    if (width !== board.clientWidth) redraw();
    width = board.clientWidth;
  });
  redraw();
});
