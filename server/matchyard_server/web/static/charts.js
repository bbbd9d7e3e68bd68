// Draws each .chart from the JSON in its [data-chart], as web/charts.py describes it.

const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
const SEAT_COLORS = 8;
const DOUBLE_CLICK_MS = 450;
const drawn = new WeakMap();

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads tags in its labels, and names are users' text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function traces(chart, line, index) {
  if (line.faint) {
    const faint = { mode: "lines", connectgaps: true, hoverinfo: "skip", showlegend: false, zorder: -1 };
    return [{ ...faint, x: chart.x, y: line.y, line: { color: `${color("muted")}40`, width: 1 } }];
  }
  const stroke = color(`seat-${index % SEAT_COLORS}`);
  const main = {
    x: chart.x,
    y: line.y,
    name: plain(line.name),
    mode: chart.x.length <= 50 ? "lines+markers" : "lines",
    connectgaps: true,
    line: { color: stroke, width: 2.2, dash: DASHES[index % DASHES.length] },
    marker: { size: 5, symbol: index },
  };
  if (!line.margin) return [main];
  const bound = chart.y_format.endsWith("%") ? (share) => Math.max(0, Math.min(1, share)) : (y) => y;
  const edge = (sign) => line.y.map((y, point) => bound(y + sign * line.margin[point]));
  const band = { x: chart.x, mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false };
  return [{ ...band, y: edge(1) }, { ...band, y: edge(-1), fill: "tonexty", fillcolor: `${stroke}33` }, main];
}

function rules(chart) {
  const shapes = [];
  const annotations = [];
  const upright = chart.rules.filter((rule) => rule.axis === "x");
  for (const rule of chart.rules) {
    const tone = color(rule.tone);
    const label = { text: plain(rule.label), showarrow: false, font: { color: tone, size: 12 } };
    const line = { type: "line", layer: "below", line: { color: tone, width: 1.3, dash: "dot" } };
    if (rule.axis === "x") {
      const late = rule.at > (chart.x[0] + chart.x.at(-1)) / 2;
      const place = { xanchor: late ? "right" : "left", yanchor: "bottom", yshift: 17 * upright.indexOf(rule) };
      shapes.push({ ...line, x0: rule.at, x1: rule.at, yref: "paper", y0: 0, y1: 1 });
      annotations.push({ ...label, ...place, x: rule.at, yref: "paper", y: 0, bgcolor: `${color("card")}cc` });
    } else {
      shapes.push({ ...line, y0: rule.at, y1: rule.at, xref: "paper", x0: 0, x1: 1 });
      if (rule.label) annotations.push({ ...label, y: rule.at, xref: "paper", x: 0, xanchor: "left", yanchor: "bottom" });
    }
  }
  return { shapes, annotations };
}

function draw(figure, always) {
  const source = figure.querySelector("[data-chart]")?.dataset.chart;
  if (!source || (drawn.get(figure) === source && !always)) return;
  drawn.set(figure, source);
  const chart = JSON.parse(source);
  const plot = figure.querySelector(".plot");
  const axis = { gridcolor: color("line"), zeroline: false, automargin: true };
  const isShort = chart.x.at(-1) - chart.x[0] < 10; // Or it would get ticks between whole steps
  const isFirst = !plot.data;
  const layout = {
    ...rules(chart),
    font: { family: "system-ui, sans-serif", color: color("muted"), size: 12 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: { l: 8, r: 8, t: 8, b: 8 },
    xaxis: { ...axis, title: { text: chart.x_title, standoff: 6 }, hoverformat: "d", dtick: isShort ? 1 : undefined },
    yaxis: { ...axis, title: { text: chart.y_title, standoff: 6 }, tickformat: chart.y_format },
    hovermode: "x unified",
    hoverlabel: { bgcolor: color("card"), bordercolor: color("line"), font: { color: color("text") }, namelength: 40 },
    showlegend: chart.lines.length > 1,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { color: color("text") } },
    dragmode: matchMedia("(hover: none)").matches ? false : "zoom", // A finger must still scroll the page.
    uirevision: "kept", // Zoom and hidden lines survive live updates.
  };
  const data = chart.lines.flatMap((line, index) => traces(chart, line, index));
  Plotly.react(plot, data, layout, { displayModeBar: false, responsive: true, doubleClickDelay: DOUBLE_CLICK_MS });
  plot.links = chart.links;
  if (isFirst) openOnClick(plot);
}

/** A click may be the first half of a double click, which zooms out. */
function openOnClick(plot) {
  let opening;
  plot.on("plotly_click", ({ points, event }) => {
    if (!plot.links || event.detail > 1) return;
    opening = setTimeout(() => location.assign(plot.links[points[0].pointIndex]), DOUBLE_CLICK_MS);
  });
  plot.addEventListener("pointerdown", () => clearTimeout(opening), { capture: true });
}

const drawAll = (always) => document.querySelectorAll(".chart").forEach((figure) => draw(figure, always));
document.addEventListener("refreshed", () => drawAll(false));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll(true));
drawAll(false);
