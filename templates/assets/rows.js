/* The row explorer. The address is its only state: controls change the address, and the page follows it. */
(() => {
  "use strict";
  const ASK_ABOVE_BYTES = 20e6;
  const PER_PAGE = 50;
  const SUGGESTIONS = 50;
  const address = ledgerpressAddress();
  const site = new URL("..", document.currentScript.src);
  const built = document.getElementById("explorer").dataset;
  const part = (name) => document.getElementById(`rows-${name}`);
  const controls = [...part("form").elements];
  const isServed = location.protocol.startsWith("http");
  const canFetch = isServed || built.hosted;
  let ledger, select, view;
  let [found, turn, hasFailed] = [[], 0, false];

  function notice(text) {
    Object.assign(part("notice"), { textContent: text, hidden: !text });
  }

  /* `changes` gives each field its value, or null to drop it. */
  function go(changes, { inPlace = false } = {}) {
    const filters = address.parse(location.hash);
    filters.delete("page");
    for (const [field, value] of Object.entries(changes)) {
      if (value === null) filters.delete(field);
      else filters.set(field, [value]);
      if (field !== "page" && field !== "order") filters.delete("count"), filters.delete("line");
    }
    if (!filters.has("suspects")) filters.delete("suspects_at");
    const fragment = address.format(filters);
    if (fragment === location.hash.slice(1)) return;
    history[inPlace ? "replaceState" : "pushState"](null, "", `#${fragment}`);
    return show();
  }

  /* Fills the form, and gives the fields that it can show. */
  function fillForm(filters) {
    return controls.flatMap((control) => {
      const values = filters.get(control.name) ?? [];
      const text = values.length === 1 ? address.oneLine(values[0]) : "";
      // Setting even the same value would move the caret.
      if (control.value !== text) control.value = text;
      if (control.selectedIndex < 0) control.value = "";
      return text && control.value === text ? [control.name] : [];
    });
  }

  function showChips(filters, inForm) {
    const fields = [...filters.keys()].filter((field) => !["order", "page", "count", "suspects_at"].includes(field));
    const chip = (text, label, changed) => {
      const button = view.element("button", { type: "button", className: "lp-button", ariaLabel: label }, text);
      button.onclick = () => (go(Object.fromEntries(changed.map((field) => [field, null]))), part("status").focus());
      return button;
    };
    const chips = fields.filter((field) => !inForm.includes(field)).map((field) => {
      const words = view.described(field, filters.get(field), filters);
      return chip(`${words} ×`, `${words}. Remove this filter`, [field]);
    });
    part("chips").replaceChildren(...chips, ...(fields.length ? [chip("Clear all filters", null, fields)] : []));
  }

  function showPage(filters) {
    const pages = Math.ceil(found.length / PER_PAGE);
    const page = Math.max(1, Math.min(pages, parseInt(filters.get("page")?.[0], 10) || 1));
    const start = (page - 1) * PER_PAGE;
    const shown = found.slice(start, start + PER_PAGE);
    const turnTo = (to) => () => go({ page: to }).then(() => (part("status").focus(), part("status").scrollIntoView()));
    part("list").replaceChildren(...shown.map((at) => view.line(at, found.length === 1)));
    part("pages").hidden = !found.length;
    part("place").textContent = `${view.number(start + 1)} to ${view.number(start + shown.length)} of ${view.number(found.length)}`;
    Object.assign(part("previous"), { hidden: page === 1, onclick: turnTo(page - 1) });
    Object.assign(part("next"), { hidden: page >= pages, onclick: turnTo(page + 1) });
  }

  async function show() {
    const [filters, own] = [address.parse(location.hash), ++turn];
    showChips(filters, fillForm(filters));
    part("list").ariaBusy = "true";
    let [lines, fault] = [[], ""];
    try {
      lines = await select(filters, () => own === turn);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      fault = address.oneLine(error.message);
    }
    if (own !== turn) return;
    found = filters.get("order")?.[0] === "latest" ? lines.reverse() : lines;
    const expected = Number(filters.get("count")?.[0] ?? found.length);
    const hasMoved = Number.isInteger(expected) && expected !== found.length;
    notice(fault || (hasMoved ? `This link was made from a count of ${view.number(expected)}, but it now selects ${view.number(found.length)}. The ledger or its rules may have changed since.` : ""));
    part("status").textContent = view.summary(found);
    showPage(filters);
    part("list").ariaBusy = "false";
  }

  /* A box cannot hold every character, so names are typed as pages show them. */
  function wireName(input) {
    const names = ledger.columns.get(input.name)?.values.filter(Boolean) ?? [];
    let shown;
    const suggest = () => {
      shown ??= names.map(address.oneLine);
      const typed = input.value.toLowerCase();
      const near = shown.filter((name) => name.toLowerCase().includes(typed)).slice(0, SUGGESTIONS);
      input.list.replaceChildren(...near.map((value) => view.element("option", { value })));
    };
    const known = () => (names.includes(input.value) ? input.value : names[shown.indexOf(input.value)]);
    input.onfocus = suggest;
    input.oninput = () => (suggest(), (!input.value || known()) && input.onchange());
    input.onchange = () => go({ [input.name]: input.value ? (known() ?? input.value) : null });
  }

  /* A list for each field that slices the rows. A value that a list cannot hold is still reached by its links. */
  function addSliceLists() {
    for (const [name, { values }] of ledger.columns) {
      if (!name.startsWith("slice.")) continue;
      const plain = values.filter((value) => value && value === address.oneLine(value)).slice(0, SUGGESTIONS).sort();
      const list = view.element("select", { name }, new Option("any", ""), ...plain.map((value) => new Option(view.shortened(value, 60), value)));
      part("form").elements.verdict.closest("label").before(view.element("label", {}, address.oneLine(name.slice("slice.".length)), list));
      controls.push(list);
    }
  }

  function wireForm() {
    addSliceLists();
    for (const control of controls) {
      const apply = (options) => go({ [control.name]: control.value || null }, options);
      if (control.list) wireName(control);
      // One step in the browser's history for a search, and not one for each letter.
      else if (control.name === "text") control.oninput = () => apply({ inPlace: address.parse(location.hash).has("text") });
      else control.onchange = () => apply();
    }
    for (const [id, text] of Object.entries(ledger.index.texts.signature).sort((a, b) => a[1].localeCompare(b[1], "en"))) {
      part("form").elements.signature?.append(new Option(view.shortened(address.oneLine(text), 90), id));
    }
    part("form").onsubmit = (event) => event.preventDefault();
    // Material takes single letters as shortcuts, even from a list that is being typed into.
    part("form").onkeydown = (event) => event.stopPropagation();
    part("list").onclick = ({ target }) => target.closest("a") && part("status").focus();
    part("save").onclick = () => {
      const lines = [...found].sort((a, b) => a - b).flatMap((at) => [ledger.raw(at), "\n"]);
      const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
      view.element("a", { href, download: "rows.jsonl" }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    };
  }

  /* The hash in each address keeps a cache from answering with an earlier build's file. */
  function readIndex() {
    return new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), {
        src: new URL(`rows/row-index.js?${built.sha256.slice(0, 16)}${hasFailed ? `-${Date.now()}` : ""}`, site),
        onload: () => resolve(window.ledgerpressRowIndex),
        onerror: () => reject(new Error("its index, rows/row-index.js, could not be had")),
      });
      document.head.append(script);
    });
  }

  /* A browser does not tell a script why a request to another host failed. */
  function fetchHosted() {
    return fetch(built.hosted, { cache: "no-cache", credentials: "omit", referrerPolicy: "no-referrer" }).catch(() => {
      throw new Error("its host cannot be reached, or does not let other sites read it (CORS)");
    });
  }

  function remedy() {
    if (built.hosted) return "Download it by the link above, and choose that copy.";
    return isServed ? "If the site has just been updated, wait ten minutes and try again." : "Choose data/ledger.jsonl in this site's own folder.";
  }

  async function readLedger(file) {
    const index = await readIndex();
    const url = new URL(`data/ledger.jsonl?${index.sha256.slice(0, 16)}`, site);
    const response = file ? new Response(file) : await (built.hosted ? fetchHosted() : fetch(url, { cache: hasFailed ? "reload" : "default" }));
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return ledgerpressLedger(response.body, index, (value) => (part("progress").value = value));
  }

  async function load(file) {
    notice("");
    part("gate").hidden = true;
    part("status").textContent = "Reading the raw file…";
    Object.assign(part("progress"), { hidden: false, value: 0 });
    try {
      ledger = await readLedger(file);
    } catch (error) {
      notice(`The raw file was not read: ${error.message}. ${remedy()}`);
      hasFailed = true;
      part("status").textContent = part("file").value = "";
      return ask(canFetch ? "Try again" : "Choose the raw file");
    } finally {
      part("progress").hidden = true;
    }
    [select, view] = [ledgerpressSelector(ledger), ledgerpressRowView(ledger, address)];
    wireForm();
    part("form").hidden = false;
    addEventListener("hashchange", show);
    await show();
  }

  function ask(label) {
    part("gate").hidden = false;
    part("start").textContent = label;
  }

  /* Asked once in a tab for each file, so that following a second count does not ask again. */
  function hasAgreed(agreesNow = false) {
    try {
      if (agreesNow) sessionStorage.setItem("ledgerpress-rows", built.sha256);
      return sessionStorage.getItem("ledgerpress-rows") === built.sha256;
    } catch {
      return false;
    }
  }

  part("start").onclick = () => (canFetch ? (hasAgreed(true), load(), part("status").focus()) : part("file").click());
  part("file").onchange = ({ target }) => target.files.length && (load(target.files[0]), part("status").focus());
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
})();
