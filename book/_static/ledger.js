// Filters the ledger's rows, and reveals the row that the address names.
document.addEventListener("DOMContentLoaded", () => {
  const article = document.querySelector("article.bd-article");
  const form = article.querySelector(".na-filter");
  const input = form.querySelector("input");
  const buttons = [...form.querySelectorAll("[aria-pressed]")];
  const rows = [...article.querySelectorAll(".na-ledger tbody tr")];
  const folds = [...article.querySelectorAll(".na-fold")];

  // How people cite a statement. Any other short form is the start of its word, and matches so.
  const SHORT = new Map(
    Object.entries({ thm: "theorem", defn: "definition", rmk: "remark", asm: "assumption" }),
  );
  const FILLERS = ["of", "in", "from", "the"];

  const words = (text) => text.toLowerCase().match(/\p{L}+|\d+(\.\d+)*/gu) ?? [];
  // A number or a single letter must match in full, so that "Lemma 3" is not "Lemma 32".
  const begins = (word, typed) => (/^(\d.*|.)$/.test(typed) ? word === typed : word.startsWith(typed));

  // Split what was typed into the buttons that it names, such as "proof gap", and other words.
  function understand(text) {
    const spelled = words(text.replace(/(?:paper\s+)?\b([ab])['’]s\b/gi, "paper $1"));
    let rest = ` ${spelled.map((word) => SHORT.get(word) ?? word).join(" ")} `;
    const named = [];
    const name = (button) => words(button.textContent).slice(0, -1).join(" "); // less its count
    for (const button of [...buttons].sort((a, b) => name(b).length - name(a).length)) {
      const shorter = rest.replace(new RegExp(` ${name(button)}s? `), " ");
      if (shorter !== rest) named.push(button);
      rest = shorter;
    }
    return { named, typed: words(rest).filter((word) => !FILLERS.includes(word)) };
  }

  // A name such as "Lemma 11" means that statement, and not those whose notes mention it.
  function withText(typed) {
    const having = (text) =>
      rows.filter((row) => {
        const own = words(text(row));
        return typed.every((part) => own.some((word) => begins(word, part)));
      });
    const named = typed.some((part) => /\d/.test(part)) ? having((row) => row.id) : [];
    return named.length ? named : having((row) => row.dataset.words);
  }

  function filter() {
    const pressed = buttons.filter((button) => button.ariaPressed === "true");
    const { named, typed } = understand(input.value);
    // Buttons of one kind are alternatives, and a row must pass each kind.
    const passes = (row, chosen) =>
      chosen.every(({ name }) =>
        chosen.some((button) => button.name === name && button.value === row.dataset[name]),
      );
    const shown = withText(typed).filter((row) => passes(row, pressed) && passes(row, named));
    const active = pressed.length > 0 || input.value.trim() !== "";

    for (const row of rows) row.hidden = !shown.includes(row);
    for (const box of article.querySelectorAll(".na-ledger, section section")) {
      box.hidden = active && !shown.some((row) => box.contains(row));
    }
    for (const fold of folds) fold.open = active;
    article.classList.toggle("na-filtered", active);
    form.querySelector("[role=status]").textContent = active
      ? `${shown.length} of ${rows.length} statements`
      : "";
    form.querySelector("[type=reset]").hidden = !active;
  }

  function clear() {
    input.value = "";
    for (const button of buttons) button.ariaPressed = "false";
    filter();
  }

  function reveal(hash) {
    const target = document.getElementById(decodeURIComponent(hash.slice(1)));
    if (!target) return;
    if (target.closest("[hidden]")) clear();
    target.closest("details")?.setAttribute("open", "");
    target.scrollIntoView({ behavior: "instant" });
  }

  for (const button of buttons) {
    button.addEventListener("click", () => {
      button.ariaPressed = String(button.ariaPressed !== "true");
      filter();
    });
  }
  input.addEventListener("input", filter);
  form.addEventListener("reset", clear);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;

  window.addEventListener("hashchange", () => reveal(location.hash));
  document.addEventListener("click", ({ target }) => {
    const link = target.closest("a[href^='#']"); // the address may name this place already
    if (link) reveal(link.hash);
  });
  window.addEventListener("load", async () => {
    await window.MathJax?.startup?.promise; // typesetting moves the rows
    reveal(location.hash);
  });

  window.addEventListener("beforeprint", () => {
    const closed = folds.filter((fold) => !fold.open);
    const set = (open) => closed.forEach((fold) => (fold.open = open));
    set(true);
    window.addEventListener("afterprint", () => set(false), { once: true });
  });
});
