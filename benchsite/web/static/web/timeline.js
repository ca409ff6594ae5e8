// Draws the series that the page carries as JSON: its runs in trend order, driver versions and changes.

const data = JSON.parse(document.getElementById("timeline-data").textContent);
const chart = document.getElementById("timeline");
const { points, changes } = data;

// Plotly reads tags in every string that it shows.
const asText = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const colour = (name) => getComputedStyle(chart).getPropertyValue(`--${name}`).trim();
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function describe(point) {
  const number = point.value === null ? "" : `${Number(point.value.toPrecision(5))} ${data.unit}`;
  const headline = point.status === "ok" ? number : `${point.status} ${number}`;
  const details = [
    point.commit && shorten(`${point.name} ${point.subject}`, 70),
    point.driver_version && `driver ${point.driver_version}`,
    `${point.time.slice(0, 16).replace("T", " ")} UTC`,
  ];
  return [`<b>${asText(headline)}</b>`, ...details.filter(Boolean).map(asText)].join("<br>");
}

function trace(statuses, style) {
  const x = [...points.keys()].filter((index) => statuses.includes(points[index].status));
  return {
    x,
    y: x.map((index) => (style.yaxis ? 0.03 : points[index].value)),
    text: x.map((index) => describe(points[index])),
    hovertemplate: "%{text}<extra></extra>",
    ...style,
  };
}

// Results without a usable number sit along the bottom, on an axis of their own.
const marks = (statuses, symbol, name) =>
  trace(statuses, { yaxis: "y2", mode: "markers", marker: { symbol, size: 9, color: colour(name) } });

const upright = (index, line) => ({ type: "line", x0: index - 0.5, x1: index - 0.5, yref: "paper", y0: 0, y1: 1, line });
const changeColour = (change) => colour(change.kind === "improvement" ? "better" : "worse");

function driverUpgrades() {
  let current = null;
  return points.flatMap(({ driver_version: version }, index) => {
    if (!version || version === current) return [];
    const upgrade = { index, version, first: current === null };
    current = version;
    return [upgrade];
  });
}

// Labels that would collide are left out; the hover text still has them.
function spaced(items, pixels) {
  const least = (points.length * pixels) / chart.clientWidth;
  let last = -Infinity;
  return items.filter(({ index }) => index - last >= least && ((last = index), true));
}

function levels() {
  const steps = changes.filter((change) => change.after !== null && !change.provisional);
  const edges = [0, ...steps.map((step) => step.index), points.length];
  const values = steps.length ? [steps[0].before, ...steps.map((step) => step.after)] : [];
  return values.map((value, number) => ({
    type: "line", layer: "below", x0: edges[number] - 0.5, x1: edges[number + 1] - 0.5, y0: value, y1: value,
    line: { color: colour("muted"), width: 1 },
  }));
}

function layout() {
  const upgrades = driverUpgrades();
  const label = { showarrow: false, yref: "paper", xanchor: "left", xshift: 3 };
  const ticks = spaced(points.map((point, index) => ({ index, name: point.name })), 110);
  const axis = { gridcolor: colour("rule"), zeroline: false, automargin: true };
  return {
    margin: { l: 10, r: 10, t: 44, b: 10 },
    showlegend: false,
    hovermode: "closest",
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: "system-ui, sans-serif", color: colour("muted") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("rule"), font: { color: colour("text") }, align: "left" },
    xaxis: {
      ...axis, showgrid: false, range: [-0.6, points.length - 0.4], tickangle: 0,
      tickvals: ticks.map((tick) => tick.index), ticktext: ticks.map((tick) => asText(shorten(tick.name, 14))),
    },
    yaxis: { ...axis, title: { text: asText(data.better ? `${data.unit} (${data.better} is better)` : data.unit), standoff: 10 } },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    shapes: [
      ...levels(),
      ...upgrades.filter((one) => !one.first).map((one) => upright(one.index, { color: colour("muted"), width: 1, dash: "dot" })),
      ...changes.map((one) => upright(one.index, { color: changeColour(one), width: 1.5, dash: one.provisional ? "dash" : "solid" })),
    ],
    annotations: [
      ...spaced(upgrades, 170).map((one) => ({
        ...label, x: one.index - 0.5, y: 1, yanchor: "bottom", yshift: 18, text: asText(`driver ${shorten(one.version, 20)}`),
      })),
      ...spaced(changes, 70).map((one) => ({
        ...label, x: one.index - 0.5, y: 1, yanchor: "bottom", captureevents: true, name: one.page,
        hovertext: `Open this ${one.kind}`, text: `<b>${asText(one.size)}</b>`, font: { color: changeColour(one) },
      })),
    ],
  };
}

function draw() {
  const line = { color: colour("accent"), width: 1.5 };
  const traces = [
    trace(["ok"], { mode: "lines+markers", line, marker: { size: points.length > 200 ? 3 : 6 } }),
    marks(["failed"], "x", "worse"),
    marks(["suspect", "skipped"], "circle-open", "muted"),
  ];
  const config = {
    responsive: true, displaylogo: false, showSendToCloud: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  };
  return Plotly.react(chart, traces, layout(), config);
}

await draw();
chart.on("plotly_click", (click) => location.assign(`${data.runs}${encodeURIComponent(points[click.points[0].x].run)}/`));
chart.on("plotly_clickannotation", (click) => location.assign(click.annotation.name));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
