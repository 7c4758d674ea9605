// Every page works without this. It tidies the address, remembers your name, and keeps the overview current.

const address = new URL(location);
for (const name of ["token", "done"]) address.searchParams.delete(name);
history.replaceState(null, "", address);

for (const input of document.querySelectorAll("input[name=by]")) {
  input.value ||= localStorage.getItem("name") ?? "";
  input.form.addEventListener("submit", () => localStorage.setItem("name", input.value));
}

const main = document.querySelector("main[data-live]");

async function refresh() {
  const response = await fetch(location.href).catch(() => null);
  document.getElementById("offline").hidden = Boolean(response?.ok);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (fresh.innerHTML === main.innerHTML) return;
  const focused = main.contains(document.activeElement) && document.activeElement.getAttribute("href");
  main.replaceChildren(...fresh.childNodes);
  if (focused) main.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

async function keepCurrent() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepCurrent, 5000);
  }
}

if (main) setTimeout(keepCurrent, 5000);
