// If this browser is signed in, lead a link from elsewhere into the sign-in's folder. Only this origin can read it.

const { back, goOn } = document.currentScript.dataset;
const refused = document.documentElement.dataset.folder;
if (localStorage.getItem("folder") === refused) localStorage.removeItem("folder");
const folder = localStorage.getItem("folder");

if (folder && goOn !== undefined) {
  document.documentElement.hidden = true;
  location.replace(folder + back + location.hash);
} else {
  addEventListener("DOMContentLoaded", () => {
    history.replaceState(null, "", back);
    document.getElementById("still").hidden = !folder;
  });
}
