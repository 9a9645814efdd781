// What the theme leaves undone: printing, the contents on a phone, scrolling, and downloads.

// Paper is white, whatever the screen shows.
window.addEventListener("beforeprint", () => {
  const page = document.documentElement.dataset;
  const { theme } = page;
  page.theme = "light";
  window.addEventListener("afterprint", () => (page.theme = theme), { once: true });
});

// On a phone the contents are a drawer, which would stay over the place that a tap chose.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("dialog a[href]");
  const drawer = link?.closest("dialog");
  if (!drawer) return;
  drawer.close();
  // Closing hands the focus back to the header's button, which interrupts the scroll.
  if (link.pathname === location.pathname && link.hash) {
    setTimeout(() => document.getElementById(link.hash.slice(1))?.scrollIntoView());
  }
});

// Whatever is wider than its place scrolls, says so, and is a stop for the keyboard. Nothing else is.
function markWideBoxes() {
  const all = (selector) => [...document.querySelectorAll(`article :is(${selector})`)];
  const SLACK = 1; // pixels: both widths are rounded
  for (const formula of all("mjx-container[tabindex]")) formula.removeAttribute("tabindex");
  const boxes = all("pre:not(:has(+ textarea)), .text_html, .math, .pst-scrollable-table-container");
  // A formula's scrollWidth would count its hidden copy for screen readers.
  const needs = (box) =>
    box.matches(".math") ? box.querySelector("mjx-math")?.offsetWidth : box.scrollWidth;
  const wide = boxes.map((box) => needs(box) > box.clientWidth + SLACK); // one layout for all
  boxes.forEach((box, k) => {
    box.classList.toggle("na-wide", wide[k]);
    if (wide[k]) box.tabIndex = 0;
    else if (!box.matches(".na-printed")) box.removeAttribute("tabindex");
  });
}
window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  // The article changes size with the window, as fonts arrive, and when any kind of fold opens.
  const article = document.querySelector("article");
  if (article) new ResizeObserver(() => requestAnimationFrame(markWideBoxes)).observe(article);
});

// The theme's download button only shows the file. A page in a folder may neither save another
// file nor fetch it, but it may run a script: so downloads.py wraps each source in a call of this.
function saveSource(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
}
document.addEventListener("click", (event) => {
  const button = event.target.closest("a.btn-download-source-button");
  if (!button) return;
  event.preventDefault();
  const script = document.createElement("script");
  script.src = `${button.href}.js`;
  document.head.append(script);
});
