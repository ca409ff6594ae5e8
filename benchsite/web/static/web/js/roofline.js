// Each testbed's KernelThroughput cases under its roofs. A larger marker is a larger case.
import { asText, axis, colour, hover, lineColour, lineSymbol, number, plot, showLinked } from "./plot.js";
import { embedded, seriesPage } from "./site.js";

const elements = (point) => Number(point.params.elements) || 1;

function cloud([name, points], index) {
  const largest = Math.log2(Math.max(2, ...points.map(elements)));
  return {
    name: asText(name),
    mode: "markers",
    marker: {
      color: lineColour(index, 0.7), symbol: lineSymbol(index), line: { width: 0 },
      size: points.map((point) => 3 + 8 * (Math.log2(elements(point)) / largest) ** 2),
    },
    x: points.map((point) => point.intensity),
    y: points.map((point) => point.throughput),
    hovertext: points.map((point) =>
      hover(`${number(point.throughput)} GFLOP/s`, name, `${point.params.elements} elements, work ${point.params.work}`),
    ),
    customdata: points.map((point) => seriesPage(point.series)),
  };
}

function roof({ compute, bandwidth, points }) {
  const ridge = compute.value / bandwidth.value;
  const intensities = [ridge / 2, ridge * 2, ...points.map((point) => point.intensity)];
  const x = [Math.min(...intensities), ridge, Math.max(...intensities)];
  return {
    name: `${number(bandwidth.value)} GB/s and ${number(compute.value)} GFLOP/s`,
    mode: "lines", hoverinfo: "skip", line: { color: colour("muted"), width: 2 },
    x, y: x.map((intensity) => Math.min(compute.value, intensity * bandwidth.value)),
  };
}

function draw(chart, roofline) {
  const groups = Map.groupBy(roofline.points, ({ params }) => `${params.kernel}, ${params.path}`);
  const roofs = roofline.compute && roofline.bandwidth ? [roof(roofline)] : [];
  const logarithmic = { type: "log", exponentformat: "power", dtick: 1 };
  return plot(chart, [...roofs, ...[...groups].map(cloud)], {
    showlegend: true,
    xaxis: axis("Operations a byte", logarithmic),
    yaxis: axis("GFLOP/s (higher is better)", logarithmic),
  });
}

const charts = document.querySelectorAll("[data-roofline]");
for (const [index, roofline] of embedded("rooflines").entries()) showLinked(charts[index], () => draw(charts[index], roofline));
