// A JupyterLab extension, whose main job is to follow separable.ipynb#lemma-11 to its heading.
// JupyterLab alone opens the file at its top: it calls that heading Lemma-11, and in a Markdown
// page jupyterlab-myst ignores the fragment, however it is spelt.
(() => {
  const PATIENCE_MS = 30000; // a long page takes seconds to draw on a busy machine
  const TAKEOVERS = ["wheel", "pointerdown", "keydown"];
  const WIDGET = "application/vnd.jupyter.widget-view+json";
  let latest = null;

  // The slug that the built site gives a heading.
  const slug = (text) =>
    text.normalize("NFKD").replace(/[^ -~]/g, "").toLowerCase()
      .replace(/[^a-z0-9]+/g, "-").replace(/^[-0-9]+|-+$/g, "");

  const hasHeading = (cell, name) =>
    cell.model.type === "markdown" &&
    (cell.model.sharedModel.getSource().match(/^#+ .*/gm) ?? []).map(slug).includes(name);

  const findHeading = (page, name) =>
    [...page.node.querySelectorAll(".myst :is(h1, h2, h3, h4)")].find(
      (heading) => heading.offsetParent && slug(heading.textContent) === name,
    );

  // Keep the heading at the top until the reader takes over. A page that has been still for
  // a while may not be finished: on a busy machine, figures above the heading arrive late.
  async function hold(page, name, scrollToCell) {
    const request = (latest = new AbortController());
    for (const type of TAKEOVERS) {
      addEventListener(type, () => request.abort(), { capture: true, signal: request.signal });
    }
    const start = performance.now();
    while (request === latest && !request.signal.aborted && !page.isDisposed) {
      const heading = findHeading(page, name);
      if (heading) heading.scrollIntoView({ block: "start", behavior: "instant" });
      else scrollToCell();
      if (performance.now() - start > PATIENCE_MS) break;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    request.abort();
  }

  async function reveal(page, fragment) {
    if (!page?.context) return;
    await page.context.ready;
    const name = slug(decodeURIComponent(fragment));
    const notebook = page.content;
    if (!notebook.scrollToItem) return hold(page, name, () => {});
    const index = notebook.widgets.findIndex((cell) => hasHeading(cell, name));
    if (index < 0) return;
    notebook.activeCellIndex = index;
    // nonaffine.json has a notebook draw only the cells near the view, since JupyterLab's other
    // modes draw all those above first. The jump then goes by estimated heights and can stop
    // short for good, so walk the rest. It rejects a jump that another overtakes.
    const jump = () => notebook.scrollToItem(index, "start").catch(() => {});
    jump();
    return hold(page, name, () => {
      const drawn = notebook.widgets.findIndex((cell) => cell.inViewport);
      if (drawn < 0 || notebook.widgets[index]?.inViewport) return jump();
      notebook.outerNode.scrollTop += Math.sign(index - drawn) * notebook.outerNode.clientHeight;
    });
  }

  // A saved notebook names its figures' controls, but their state went with the kernel. Show
  // the hint that plots.explore stores beside them, in place of "model not found".
  function dropStaleControls(notebook) {
    const { dirty } = notebook.model;
    for (const cell of notebook.model.cells) {
      for (let k = 0; k < (cell.outputs?.length ?? 0); k++) {
        const output = cell.outputs.get(k);
        const hint = output.data["text/plain"];
        if (WIDGET in output.data && /^\[.* to change .*\]$/.test(hint)) {
          output.setData({ data: { "text/plain": hint } });
        }
      }
    }
    notebook.model.dirty = dirty;
  }

  function activate(app) {
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew(page, context) {
        if (!context.isReady) context.ready.then(() => dropStaleControls(page));
      },
    });
    app.commands.commandExecuted.connect(async (_, { id, args, result }) => {
      if (id !== "rendermime:handle-local-link" || !args.id) return;
      await result;
      const pages = [...app.shell.widgets("main")];
      reveal(pages.find((page) => page.isVisible && page.context?.path === args.path), args.id);
    });
    document.addEventListener("click", (event) => {
      const link = event.target.closest?.(".myst a[href^='#']");
      if (link) reveal(app.shell.currentWidget, link.hash);
    }, true);
  }

  // JupyterLab loads an extension as a container with these two methods, so no bundler is needed.
  const plugin = { id: "nonaffine-lab:plugin", autoStart: true, activate };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["nonaffine-lab"] = {
    init: () => {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
