// What every page can do. Listeners sit on the document, since a live search replaces parts of it.
import "./live-search.js";

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
  dispatchEvent(new Event("themechange"));
}

async function copy(button) {
  const text = document.getElementById(button.dataset.copies).textContent;
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // A lab's site is often plain HTTP, where browsers offer only the old way.
    const field = Object.assign(document.createElement("textarea"), { value: text });
    button.after(field);
    field.select();
    document.execCommand("copy");
    field.remove();
    button.focus();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, input");
  if (!control) return;
  const { copies, confirm: question, ticks } = control.dataset;
  if (control.id === "theme") switchTheme();
  if (copies) copy(control);
  if (question && !confirm(question)) event.preventDefault();
  if (ticks) for (const box of control.form.querySelectorAll(`[name="${ticks}"]`)) box.checked = control.checked;
});

// The server acts once on a repeated form. This keeps the browser from dropping its first answer as well.
const DOUBLE_CLICK_MS = 1000;
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (event.timeStamp - (sentAt.get(form) ?? -Infinity) < DOUBLE_CLICK_MS) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// On a phone a refused form lies below its list, and the top of the page would look as if it had been saved.
document.querySelector(".errorlist")?.scrollIntoView({ block: "center" });

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("themechange")));
