// Every page works without this. It keeps what you typed, tidies the address, and keeps the overview current.

const address = new URL(location);
const justDecided = address.searchParams.has("decided");

// A draft outlives a decision on another item, a reload and a new sign-in.
if (justDecided) sessionStorage.removeItem(sessionStorage.getItem("sent"));
for (const form of document.querySelectorAll("form[data-decides]")) {
  const { by, reason } = form.elements;
  reason.value ||= sessionStorage.getItem(form.action) ?? "";
  if (reason.value) form.closest("details")?.setAttribute("open", "");
  reason.addEventListener("input", () => sessionStorage.setItem(form.action, reason.value));
  form.addEventListener("submit", () => sessionStorage.setItem("sent", form.action));
  if (by) {
    by.value ||= localStorage.getItem("name") ?? "";
    by.addEventListener("input", () => localStorage.setItem("name", by.value));
  }
  // The second half of a double click, however slow, may be over another item by now.
  form.addEventListener("click", (event) => event.detail > 1 && event.target.matches("button") && event.preventDefault());
}

addEventListener("load", () => {
  if (!justDecided) return;
  document.getElementById("next")?.focus({ preventScroll: true });
  for (const name of ["decided", "item"]) address.searchParams.delete(name);
  address.hash = "";
  history.replaceState(null, "", address);
});

// A click that the settling page ignores must not take the focus from the next item either.
document.addEventListener("mousedown", (event) => {
  if (justDecided && event.target === document.documentElement) event.preventDefault();
});

const main = document.querySelector("main[data-live]");
let shown = main?.innerHTML;

async function refresh() {
  const response = await fetch(location.href).catch(() => null);
  document.getElementById("offline").hidden = Boolean(response?.ok);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (fresh.innerHTML === shown) return;
  shown = fresh.innerHTML;
  if (main.querySelector("details[open]")) fresh.querySelector("details")?.setAttribute("open", "");
  const focused = main.contains(document.activeElement) && document.activeElement.getAttribute("href");
  main.replaceChildren(...fresh.childNodes);
  for (const link of focused ? main.querySelectorAll(`[href="${CSS.escape(focused)}"]`) : []) {
    link.focus({ preventScroll: true });
  }
}

async function keepCurrent() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepCurrent, 5000);
  }
}

if (main) setTimeout(keepCurrent, 5000);
