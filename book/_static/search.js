// Adds to Sphinx's search: the places that a query names come first, and formulas are typeset.
// places.py puts PLACES in the page. This runs before Sphinx starts its search.
document.addEventListener("DOMContentLoaded", () => {
  const SUMMARY_LENGTH = 240;
  const stemmer = new Stemmer();
  const SPELLINGS = [ // the ways of writing one thing, each brought to one form
    [/§|\bsec(t?\b\.?)/g, " section "],
    [/\bthm\b/g, "theorem"],
    [/\bfig\b/g, "figure"],
    [/\b(eqn?|equation|inequality|bound|condition|update)\b\.?\s*\(?(?=\d)|\((?=[\d.]+\))/g, " equation "],
    [/\bapp(endix|endices)?\b\.?\s+([a-g])\b(\.\d+)?/g, " appendix appendix$2 "], // not paper A or B
    [/\bco[- ]?coerciv/g, "cocoerciv"],
    [/\bmonoton(e|ic|icity)\b/g, "monotone"],
    [/\bpaper\b|['’]s\b/g, " "],
  ];
  function words(text) {
    const plain = SPELLINGS.reduce((t, change) => t.replace(...change), text.toLowerCase());
    return (plain.match(/\p{L}+|\d+(\.\d+)*/gu) ?? []).map((word) => stemmer.stemWord(word));
  }

  // A query names a place if the name has all its words. The fewer are left over, the better.
  function named(query) {
    const typed = words(query);
    function spare(name) {
      if (name === query.trim()) return -1;
      const has = words(name);
      return typed.every((word) => has.includes(word)) ? has.length - typed.length : Infinity;
    }
    return PLACES.map((place) => [place, Math.min(...place.names.map(spare))])
      .filter(([, left]) => typed.length && left < Infinity)
      .sort((a, b) => a[1] - b[1])
      .map(([place]) => place);
  }

  if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false; // no fetch

  const searchText = Search._performSearch;
  Search._performSearch = (query, ...terms) => {
    const first = named(query).map(({ page, title, anchor, words }) =>
      [page, title, anchor && `#${anchor}`, words ?? null, 100, page]);
    const isNew = ([page, , anchor]) => !first.some((f) => f[0] === page && f[2] === anchor);
    return [...searchText(query, ...terms).filter(isNew), ...first.reverse()]; // best last
  };

  // Sphinx would cut the summary out of the page's text, through its code and its formulas.
  Search.makeSearchSummary = (page, keywords, anchor) => {
    const article = new DOMParser().parseFromString(page, "text/html").querySelector("article");
    const section = (anchor && article.querySelector(`[id="${anchor.slice(1)}"]`)) || article;
    const prose = [...section.querySelectorAll("p:not(.admonition-title, .na-verdict), td")];
    const hits = (p) => [...keywords].filter((k) => p.textContent.toLowerCase().includes(k)).length;
    const best = prose.reduce((a, b) => (hits(b) > hits(a) ? b : a), prose[0]);
    const summary = document.createElement("p");
    summary.className = "context";
    summary.append(...excerpt(best ? pieces(best) : [], keywords));
    return summary;
  };

  // A paragraph as words and whole formulas.
  const pieces = (node) =>
    [...node.childNodes].flatMap((child) => {
      if (child.nodeType === Node.TEXT_NODE) return child.data.split(/(?<=\s)/);
      if (child.matches?.(".math")) return [child];
      return child.matches?.("small") ? [" ", ...pieces(child)] : pieces(child);
    });

  function excerpt(all, keywords) {
    const WORDS_BEFORE = 12, FORMULA_LENGTH = 8;
    const isHit = (piece) => [...keywords].some((k) => piece.toLowerCase?.().includes(k));
    const start = Math.max(all.findIndex(isHit) - WORDS_BEFORE, 0);
    let end = start;
    for (let length = 0; end < all.length && length < SUMMARY_LENGTH; end++) {
      length += typeof all[end] === "string" ? all[end].length : FORMULA_LENGTH;
    }
    return [start > 0 ? "… " : "", ...all.slice(start, end), end < all.length ? "…" : ""];
  }

  // Results arrive one by one. MathJax must be handed one batch at a time.
  const results = document.getElementById("search-results");
  let typesetting = new Promise((resolve) => window.addEventListener("load", resolve));
  new MutationObserver(() => {
    // Sphinx puts a description in parentheses, which a sentence does not want.
    for (const line of results.querySelectorAll("li > span:not(.na-plain)")) {
      if (!line.firstChild?.data?.startsWith(" (")) continue;
      line.className = "na-plain";
      line.firstChild.data = line.firstChild.data.slice(2);
      line.lastChild.data = line.lastChild.data.slice(0, -1);
    }
    typesetting = typesetting.then(async () => {
      await MathJax.startup.promise;
      const fresh = [...results.querySelectorAll(".math:not(:has(mjx-container))")];
      for (const formula of fresh) formula.textContent = formula.textContent; // drop highlights
      if (fresh.length) await MathJax.typesetPromise(fresh);
    });
  }).observe(results, { childList: true, subtree: true });
});
