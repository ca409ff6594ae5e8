// A machine's overall speed, a line for each testbed.
import { asText, axis, colour, hover, lineColour, moment, percent, plot, shorten, showLinked } from "./plot.js";
import { embedded, runPage } from "./site.js";

const chart = document.getElementById("overall");
const testbeds = embedded("overall-lines");

function line(testbed, index) {
  const points = testbed.overall.toSorted((one, other) => one.time.localeCompare(other.time));
  return {
    name: asText(shorten(testbed.label, 70)),
    mode: "lines+markers",
    line: { color: lineColour(index), width: 1.5, dash: ["solid", "dot", "dash"][index % 3] },
    marker: { size: 3 },
    x: points.map((point) => moment(point.time)),
    y: points.map((point) => point.index),
    hovertext: points.map((point) => hover(percent(point.index - 100), testbed.label, moment(point.time))),
    customdata: points.map((point) => runPage(point.run)),
  };
}

showLinked(chart, () =>
  plot(chart, testbeds.map(line), {
    showlegend: true,
    xaxis: axis("", { type: "date", showgrid: false }),
    yaxis: axis("Speed, from 100 (higher is better)"),
    shapes: [{ type: "line", layer: "below", xref: "paper", x0: 0, x1: 1, y0: 100, y1: 100, line: { color: colour("edge"), width: 1 } }],
  }),
);
