// The charts on an alert's page, each around one of its changes.
import { get } from "../site.js";
import { draw, say, target } from "./figure.js";
import { DEFAULTS } from "./view.js";

async function show(chart) {
  const { line, around, alert } = chart.dataset;
  const timeline = await get("timeline/", { line, around });
  const redraw = () => draw(chart, timeline, DEFAULTS, { featured: Number(alert) });
  if (!(await redraw())) return;
  addEventListener("themechange", redraw);
  chart.on("plotly_click", ({ points: [point] }) => location.assign(target(timeline, point.customdata).page));
}

for (const chart of document.querySelectorAll("[data-around]")) show(chart).catch((error) => say(chart, error.message));
