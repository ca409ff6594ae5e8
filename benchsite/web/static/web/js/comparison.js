// Every row of a comparison from worst to best. The axis is logarithmic, so that 2× worse mirrors 2× better.
import { axis, colour, hover, percent, plot, showLinked } from "./plot.js";
import { embedded, seriesPage } from "./site.js";

const chart = document.getElementById("comparison");
const LOOKS = { worse: ["worse", "triangle-up", 8], better: ["better", "triangle-down", 8], rest: ["muted", "circle", 4] };
const RATIOS = [1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2, 3, 5, 10, 30, 100, 1e3, 1e4, 1e6];

const worsening = (row, change) => Math.log(Math.max(1 + change / 100, 1e-3)) * (row.better === "higher" ? -1 : 1);
const rows = embedded("comparison-rows")
  .map((row) => ({ ...row, y: worsening(row, row.percent) }))
  .sort((one, other) => other.y - one.y)
  .map((row, x) => ({ ...row, x }));

function trace([verdict, [name, symbol, size]]) {
  const own = rows.filter((row) => (row.verdict in LOOKS ? row.verdict : "rest") === verdict);
  const ends = own.map((row) => (row.interval ?? [row.percent]).map((end) => worsening(row, end) - row.y));
  return {
    mode: "markers",
    marker: { color: colour(name), symbol, size },
    x: own.map((row) => row.x),
    y: own.map((row) => row.y),
    error_y: {
      array: ends.map((pair) => Math.max(...pair)), arrayminus: ends.map((pair) => -Math.min(...pair)),
      color: colour(name, 0.35), thickness: 1, width: 0,
    },
    hovertext: own.map((row) => hover(`${percent(row.percent)} ${row.verdict}`, row.label, row.where)),
    customdata: own.map((row) => seriesPage(row.series)),
  };
}

function verticalAxis() {
  const [top, bottom] = [Math.max(rows[0].y, 0.02), Math.min(rows.at(-1).y, -0.02)];
  const least = (top - bottom) / 7;
  const ratios = RATIOS.reduce((kept, ratio) => (Math.log(ratio / (kept.at(-1) ?? 1)) >= least ? [...kept, ratio] : kept), []);
  const ticks = [1, -1].flatMap((sign) =>
    ratios.map((ratio) => [sign * Math.log(ratio), `${ratio}× ${sign > 0 ? "worse" : "better"}`]),
  );
  return axis("", {
    range: [bottom - least / 2, top + least / 2], zeroline: true, zerolinecolor: colour("edge"),
    tickvals: [0, ...ticks.map(([at]) => at)], ticktext: ["same", ...ticks.map(([, text]) => text)],
  });
}

showLinked(chart, () =>
  plot(chart, Object.entries(LOOKS).map(trace).reverse(), {
    xaxis: axis("Benchmarks, with 95% intervals", { showgrid: false, showticklabels: false }),
    yaxis: verticalAxis(),
  }),
);
