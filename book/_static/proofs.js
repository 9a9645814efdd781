// Opens the theorem that the address names. The theme folds them all as the page loads.
function revealTheorem() {
  const fold = document.getElementById(location.hash.slice(1));
  if (!fold?.matches(".na-formal")) return;
  if (fold.matches(".toggle-hidden")) fold.querySelector(".toggle-button").click();
  fold.scrollIntoView({ behavior: "instant" });
}
window.addEventListener("hashchange", revealTheorem);
window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise; // typesetting moves the folds
  revealTheorem();
});
