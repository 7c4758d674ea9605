// Every page works without this. It keeps what you typed, tidies the address, and keeps the overview current.

const { folder, person } = document.documentElement.dataset;
const address = new URL(location);
address.pathname = address.pathname.slice(folder.length);
const justDecided = address.searchParams.has("decided");

// The address bar leaves the sign-in's folder out, so that an address can be shared. It is put back for a moment as the
// page is left, because the next request finds the folder in its Referer.
const inFolder = () => folder + address.pathname + address.search;
const showAddress = () => history.replaceState(null, "", address.pathname + address.search + location.hash);
function leave() {
  history.replaceState(null, "", inFolder() + location.hash);
  setTimeout(showAddress, 5000);
}
if (folder) {
  localStorage.setItem("folder", folder);
  showAddress();
  addEventListener("submit", leave);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) leave();
  });
}

// A draft outlives a decision on another item, a reload and a restart, but neither Sign out nor a change of person.
localStorage.setItem("turn", localStorage.getItem("turn") ?? Math.random());
const writer = `${localStorage.getItem("turn")} ${person}`;
if (sessionStorage.getItem("writer") !== writer) sessionStorage.clear();
sessionStorage.setItem("writer", writer);
document.getElementById("sign-out")?.addEventListener("submit", () => {
  sessionStorage.clear();
  localStorage.clear();
});

if (justDecided) sessionStorage.removeItem(sessionStorage.getItem("sent"));
for (const form of document.querySelectorAll("form[data-decides]")) {
  const { by, reason } = form.elements;
  reason.value ||= sessionStorage.getItem(form.id) ?? "";
  if (reason.value) form.closest("details")?.setAttribute("open", "");
  reason.addEventListener("input", () => sessionStorage.setItem(form.id, reason.value));
  form.addEventListener("submit", () => sessionStorage.setItem("sent", form.id));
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
  history.replaceState(null, "", address.pathname + address.search);
});

// A click that the settling page ignores must not take the focus from the next item either.
document.addEventListener("mousedown", (event) => {
  if (justDecided && event.target === document.documentElement) event.preventDefault();
});

const main = document.querySelector("main[data-live]");
let shown = main?.innerHTML;

// Whatever has ended the sign-in, the page goes with it.
function withdraw() {
  document.body.replaceChildren();
  location.replace(inFolder());
}

async function refresh() {
  const response = await fetch(main ? inFolder() : `${folder}/signed-in`).catch(() => null);
  if (response?.status === 401) return withdraw();
  if (!main) return;
  document.getElementById("offline").hidden = Boolean(response?.ok);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const search = main.querySelector("input[type=search]");
  if (fresh.innerHTML === shown || search?.value || search === document.activeElement) return;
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

if (main || folder) {
  setTimeout(keepCurrent, 5000);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  addEventListener("storage", (event) => event.key === null && withdraw());
  // A browser may keep a whole page for its Back button, whatever the page's headers say.
  addEventListener("pagehide", (event) => event.persisted && document.body.replaceChildren());
  addEventListener("pageshow", (event) => event.persisted && withdraw());
}
