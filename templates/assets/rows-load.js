/* Gets the raw file for the explorer, asking the reader where it must, and calls `onLoad` with the ledger. */
function ledgerpressLoadRows(site, part, notice, onLoad) {
  "use strict";
  const ASK_ABOVE_BYTES = 20e6;
  const STALLED_MS = 10_000;
  const built = document.getElementById("explorer").dataset;
  const isServed = location.protocol.startsWith("http");
  const canFetch = isServed || built.hosted;
  let attempt;
  let hasFailed = false;

  /* The hash in each address keeps a cache from answering with an earlier build's file. */
  function readIndex(signal) {
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      const script = Object.assign(document.createElement("script"), {
        src: new URL(`rows/row-index.js?${built.sha256.slice(0, 16)}${hasFailed ? `-${Date.now()}` : ""}`, site),
        onload: () => resolve(window.ledgerpressRowIndex),
        onerror: () => reject(new Error("its index, rows/row-index.js, could not be had")),
      });
      document.head.append(script);
    });
  }

  function download(index, signal) {
    const url = new URL(`data/ledger.jsonl?${index.sha256.slice(0, 16)}`, site);
    if (!built.hosted) return fetch(url, { cache: hasFailed ? "reload" : "default", signal });
    // A browser does not tell a script why a request to another host failed.
    return fetch(built.hosted, { cache: "no-cache", credentials: "omit", referrerPolicy: "no-referrer", signal }).catch(() => {
      throw new Error("its host cannot be reached, or does not let other sites read it (CORS)");
    });
  }

  async function readLedger(file, signal, onProgress) {
    const index = await readIndex(signal);
    const response = file ? new Response(file) : await download(index, signal);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return ledgerpressLedger(response.body, index, onProgress);
  }

  function remedy() {
    if (built.hosted) return "Download it by the link above, and choose that copy.";
    if (isServed) return "If the site has just been updated, wait ten minutes and try again.";
    return "Choose data/ledger.jsonl in this site's own folder.";
  }

  function ask(label) {
    part("gate").hidden = false;
    part("start").textContent = label;
  }

  const askAgain = () => ask(canFetch ? "Try again" : "Choose the raw file");

  /* Ends the attempt that is under way, if any. */
  function stop() {
    attempt?.abort();
    part("reading").hidden = true;
    part("status").textContent = part("file").value = "";
    notice("");
  }

  async function load(file) {
    stop();
    const { signal } = (attempt = new AbortController());
    let timer;
    function onProgress(value) {
      signal.throwIfAborted();
      part("progress").value = value;
      part("gate").hidden = true;
      notice("");
      clearTimeout(timer);
      timer = setTimeout(() => {
        hasFailed = true;
        notice(`Nothing has arrived for ${STALLED_MS / 1000} seconds. You can go on waiting, or try again.`);
        askAgain();
      }, STALLED_MS);
    }
    signal.addEventListener("abort", () => clearTimeout(timer));
    part("status").textContent = "Reading the raw file…";
    part("reading").hidden = false;
    onProgress(0);
    let ledger;
    try {
      ledger = await readLedger(file, signal, onProgress);
    } catch (error) {
      if (signal.aborted) return;
      stop();
      hasFailed = true;
      notice(`The raw file was not read: ${error.message}. ${remedy()}`);
      return askAgain();
    }
    clearTimeout(timer);
    part("reading").hidden = true;
    onLoad(ledger);
  }

  /* Asked once in a tab for each file, so that following a second count does not ask again. */
  function hasAgreed(agrees) {
    try {
      if (agrees !== undefined) sessionStorage.setItem("ledgerpress-rows", agrees ? built.sha256 : "");
      return sessionStorage.getItem("ledgerpress-rows") === built.sha256;
    } catch {
      return false;
    }
  }

  function start(file) {
    load(file);
    part("status").focus();
  }

  part("start").onclick = () => {
    if (!canFetch) return part("file").click();
    hasAgreed(true);
    start();
  };
  part("file").onchange = ({ target }) => target.files.length && start(target.files[0]);
  part("cancel").onclick = () => {
    stop();
    hasAgreed(false);
    hasFailed = true;
    part("status").textContent = "Cancelled.";
    askAgain();
    part("start").focus();
  };
  if (built.hosted) {
    part("choose").onclick = () => part("file").click();
    ask("Download and explore");
  } else if (!isServed) {
    part("disk").hidden = false;
    ask("Choose the raw file");
  } else if (built.bytes > ASK_ABOVE_BYTES && !hasAgreed()) {
    part("large").hidden = false;
    ask("Download and explore");
  } else {
    load();
  }
}
