// Makes each "Your turn" cell editable, and runs it in a worker. Nothing loads before the first Run.
(() => {
  const FILES = JSON.parse(document.currentScript.dataset.files);
  const FOLDER = new URL("python/", document.currentScript.src);
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  // live_runtime.py stores each file as a script that delivers it, compressed and in base64.
  const downloads = {};
  const download = (name) =>
    (downloads[name] ??= new Promise((deliver, fail) => {
      const script = make("script", { src: new URL(`${name}.js`, FOLDER), deliver });
      script.onload = () => script.remove();
      script.onerror = () => {
        delete downloads[name];
        fail(new Error(`Could not load ${name}. Press Run to try again.`));
      };
      document.head.append(script);
    }).then(async (text) => {
      const packed = await fetch(`data:application/gzip;base64,${text}`);
      return new Response(packed.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
    }));

  // All the cells of a page share one Python. A run that does not end by itself takes it along.
  let worker = null;
  async function run(source, { signal, say, print }) {
    const stopped = new Promise((_, fail) => (signal.onabort = () => fail(new Error("Stopped."))));
    const unlessStopped = (work) => Promise.race([work, stopped]);
    const ask = (message) =>
      unlessStopped(new Promise((answer, fail) => {
        worker.onerror = (event) => fail(new Error(event.message ?? "Python could not start."));
        worker.onmessage = ({ data }) => {
          if ("printed" in data) print(data.printed);
          else if (data.crash) fail(new Error(data.crash));
          else answer(data.traceback);
        };
        worker.postMessage(message);
      }));
    try {
      if (!worker) {
        const files = {};
        const count = () => say(`Loading Python: ${Object.keys(files).length} of ${FILES.length} files…`);
        count();
        await unlessStopped(Promise.all(FILES.map(async (name) => {
          files[name] = await download(name);
          count();
        })));
        say("Starting Python…");
        const script = encodeURIComponent(new TextDecoder().decode(files["live-worker.js"]));
        worker = new Worker(`data:text/javascript,${script}`, { type: "module" });
        await ask({ files });
      }
      say("Running…");
      return await ask({ source });
    } catch (error) {
      if (worker) worker.onmessage = null;
      worker?.terminate();
      worker = null;
      throw error;
    }
  }

  // A browser may forbid storage. An edit then lasts as long as the page.
  function stored(key, value) {
    try {
      if (value === undefined) return localStorage.getItem(key);
      if (value === null) localStorage.removeItem(key);
      else localStorage.setItem(key, value);
    } catch {
      return null;
    }
  }

  function enliven(cell, position) {
    const code = cell.querySelector(".cell_input pre");
    const original = code.textContent.trimEnd();
    const key = `nonaffine:${location.pathname}:${position}`;
    // The editor lies over the coloured code, which shows through until the first edit.
    const editor = make("textarea", {
      value: stored(key) ?? original, ariaLabel: "Your Python code. Shift and Enter runs it.",
      wrap: "off", spellcheck: false, autocapitalize: "off", autocomplete: "off",
    });
    editor.setAttribute("autocorrect", "off");
    const [go, stop, reset] = ["Run", "Stop", "Reset"].map((textContent) =>
      make("button", { textContent, type: "button" }));
    const status = make("span", { role: "status" });
    const bar = make("div", { className: "na-run" });
    const output = make("pre", { className: "na-printed", tabIndex: 0, hidden: true });
    const licences = make("a", { href: new URL("licences.txt", FOLDER), textContent: "Python's licences" });
    bar.append(go, stop, reset, status, licences);
    code.after(editor);
    cell.querySelector(".cell_input").after(bar, output);
    if (cell.nextElementSibling?.matches(".tag_your-figure")) {
      const textContent = "This figure shows the book's values, not yours. The notebook redraws it.";
      cell.nextElementSibling.append(make("p", { className: "na-stale", textContent }));
    }

    const show = (words) => (status.textContent = words);
    const edited = () => {
      const changed = editor.value !== original;
      stored(key, changed ? editor.value : null);
      editor.rows = editor.value.split("\n").length;
      cell.classList.toggle("na-edited", changed);
      cell.classList.toggle("na-outdated", changed || !output.hidden);
      if (running?.cell === cell) return;
      if (cell.matches(".na-outdated")) show("Edited: the output below is from before.");
      else show("You can edit this cell. It runs in your browser.");
    };
    editor.oninput = edited;
    editor.onscroll = () => (code.scrollLeft = editor.scrollLeft);
    editor.onkeydown = (event) => {
      if (event.key !== "Enter" || !(event.shiftKey || event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      go.click();
    };

    stop.ariaDisabled = true; // not "disabled", which would drop the keyboard's focus
    stop.onclick = () => running?.cell === cell && running.control.abort();
    reset.onclick = async () => {
      stop.click();
      await finished;
      editor.value = original;
      output.hidden = true;
      edited();
    };
    let finished;
    go.onclick = () => {
      if (!running) finished = execute();
      else if (running.cell !== cell) show("Another cell on this page is still running.");
    };
    async function execute() {
      const control = new AbortController(), { signal } = control, source = editor.value;
      running = { cell, control };
      [go.ariaDisabled, stop.ariaDisabled] = [true, false];
      const printed = document.createTextNode("");
      output.replaceChildren(printed);
      output.hidden = false;
      cell.classList.remove("na-outdated");
      let ending;
      try {
        const say = (words) => signal.aborted || show(words);
        const traceback = await run(source, { signal, say, print: (x) => printed.appendData(x) });
        if (traceback) output.append(make("span", { className: "na-error", textContent: traceback }));
        ending = traceback ? "It ended with an error." : "Done.";
      } catch (error) {
        ending = error.message;
      }
      control.abort(); // downloads still under way must not report any more
      running = null;
      [go.ariaDisabled, stop.ariaDisabled] = [false, true];
      show(ending);
      if (editor.value !== source) edited();
    }
    edited();
  }

  let running = null;
  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll(".cell.na-live").forEach(enliven);
  });
})();
