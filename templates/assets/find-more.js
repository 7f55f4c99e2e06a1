/* The search index holds only what has a page, so that it stays small. These links search all the rest. */
(() => {
  "use strict";
  const address = ledgerpressAddress();
  const site = new URL("..", document.currentScript.src).href;
  const query = document.querySelector(".md-search__input");
  const results = document.querySelector(".md-search-result__list");
  const pages = new Set(Array.from(document.querySelectorAll("nav a"), (link) => link.href.split("#")[0]));
  const places = [["goals", "goals", "find"], ["agents", "agents", "find"], ["signatures", "failures", "find"], ["rows", "rows", "text"]]
    .map(([label, folder, field]) => ({ label, field, page: `${site}${folder}/index.html` }))
    // Every site has the explorer, though most pages' navigation does not name it.
    .filter(({ label, page }) => label === "rows" || pages.has(page));

  function offer(line) {
    line.hidden = !query.value.trim();
    line.replaceChildren("Look through all");
    for (const { label, field, page } of places) {
      const href = `${page}#${address.format([[field, [query.value.trim()]]])}`;
      line.append(" ", Object.assign(document.createElement("a"), { href, textContent: label }));
    }
  }

  if (query && results && places.length) {
    const line = Object.assign(document.createElement("p"), { className: "lp-elsewhere", hidden: true });
    results.before(line);
    for (const event of ["input", "focus"]) query.addEventListener(event, () => offer(line));
    // Material waits for a key, so it would miss text that is pasted from a menu, dropped or dictated.
    query.addEventListener("input", () => query.dispatchEvent(new Event("keyup")));
    line.onclick = () => document.querySelector("#__search:checked")?.click();
  }

  function findInTable(event) {
    const [words] = address.parse(location.hash).get("find") ?? [];
    const labels = ["Goals", "Agents", "Failures by signature"].map((label) => `.lp-scroll[aria-label="${label}"]`);
    const box = words && document.querySelector(labels.join());
    // A reader who has come back may have changed the filter since, and tables.js restores that.
    if (!box || (!event && history.state?.tables)) return;
    const input = box.parentElement.querySelector(":scope > .lp-filter input");
    if (input) Object.assign(input, { value: words }).dispatchEvent(new Event("input"));
    (input ?? box).scrollIntoView();
    (input ?? box).focus();
  }

  addEventListener("hashchange", findInTable);
  findInTable();
})();
