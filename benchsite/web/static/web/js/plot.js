// What all Plotly charts share.

export const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "hexagram"];
const CONFIG = { responsive: true, displayModeBar: false, showSendToCloud: false, doubleClick: false, showTips: false };

/** Plotly reads tags in every string that it shows. */
export const asText = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
/** Whether a number has too many zeros to count. */
export const extreme = (value) => value !== 0 && (Math.abs(value) < 1e-6 || Math.abs(value) >= 1e12);
export const number = (value) =>
  value.toLocaleString("en", { maximumSignificantDigits: 4, notation: extreme(value) ? "scientific" : "standard" }).toLowerCase();
export const percent = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(Math.abs(value) < 100 ? 1 : 0)}%`;
export const moment = (time) => time.slice(0, 19).replace("T", " ");
export const unitTitle = (unit, better) => asText(better ? `${unit} (${better} is better)` : unit);

/** The first line in bold. Pass it as `hovertext`: a template would expand a %{…} in it. */
export function hover(first, ...rest) {
  const [title, ...lines] = [first, ...rest.filter(Boolean)].map((line) => asText(shorten(line, 110)));
  return [`<b>${title}</b>`, ...lines].join("<br>");
}

/** A colour of the style sheet, as the theme in use resolves it. */
export function colour(name, opacity = 1) {
  const probe = document.querySelector(".skip");
  probe.style.outlineColor = `var(--${name})`;
  const resolved = getComputedStyle(probe).outlineColor;
  probe.style.outlineColor = "";
  return resolved.replace("rgb(", "rgba(").replace(")", `, ${opacity})`);
}

export const lineColour = (index, opacity) => colour(`line-${index % SYMBOLS.length}`, opacity);
export const lineSymbol = (index) => SYMBOLS[index % SYMBOLS.length] + (index < SYMBOLS.length ? "" : "-open");

export const axis = (title, more = {}) => ({
  ...(title && { title: { text: title, standoff: 10 } }), gridcolor: colour("rule"), zeroline: false, automargin: true, fixedrange: true, ...more,
});

export function plot(chart, traces, layout) {
  const themed = {
    margin: { l: 10, r: 16, t: 10, b: 10 },
    hovermode: "closest",
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom" },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: "system-ui, sans-serif", color: colour("muted") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("text") }, align: "left" },
  };
  return Plotly.react(chart, traces.map((trace) => ({ hoverinfo: "text", ...trace })), { ...themed, ...layout }, CONFIG);
}

/** Draws now and in each new theme. A click on a point goes to the address in its `customdata`. */
export async function showLinked(chart, draw) {
  await draw();
  addEventListener("themechange", draw);
  chart.on("plotly_click", ({ points: [point] }) => point.customdata && location.assign(point.customdata));
}
