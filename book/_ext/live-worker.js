// Python, off the page's thread so that Stop can end it. The page hands over every file.
let run;

async function start(files) {
  const text = (name) => new TextDecoder().decode(files[name]);
  const module = (name) => import(`data:text/javascript,${encodeURIComponent(text(name))}`);
  self.fetch = async (address) => {
    const bytes = files[String(address).split("/").pop()];
    if (!bytes) throw new TypeError(`${address} is not part of the book`);
    return new Response(bytes, { headers: { "content-type": "application/wasm" } });
  };
  const { loadPyodide } = await module("pyodide.mjs");
  const python = await loadPyodide({
    indexURL: "file:///python/",
    lockFileContents: text("pyodide-lock.json"),
    createPyodideModule: (await module("pyodide.asm.mjs")).default,
    stdin: () => null,
  });
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  for (const name of ["numpy.whl", "nonaffine.whl"]) {
    python.unpackArchive(files[name], "zip", { extractDir });
  }
  python.runPython("import nonaffine");
  run = python.pyimport("live_runner").run;
}

onmessage = async ({ data: { files, source } }) => {
  try {
    if (files) await start(files);
    postMessage({ traceback: files ? "" : run(source, (printed) => postMessage({ printed })) });
  } catch (error) {
    postMessage({ crash: `Python stopped: ${error}` });
  }
};
