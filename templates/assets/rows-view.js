/* How the explorer shows a line, a filter and a result. Ledger text only ever becomes a text node. */
function ledgerpressRowView(ledger, address) {
  "use strict";
  const COLOUR = /\x1b\[[0-?]*[ -/]*[@-~]/g;
  // As in render/markup.py.
  const WEB_ADDRESS = /^https?:\/\/[^\s/?#@\\]+([/?#]\S{0,2000})?$/i;
  const MOST_CHARACTERS = 100_000;
  const MARKS = { passed: "✓ passed", failed: "✗ failed", untested: "? untested", other: "control or intent" };
  const STANDINGS = { yes: "current rows", "left-out": "tasks that the current rows leave out", stale: "the last results of stale agents" };
  const number = (value) => value.toLocaleString("en-US");
  const shortened = (text, limit) => (text.length > limit ? `${[...text.slice(0, 2 * limit)].slice(0, limit - 1).join("")}…` : text);
  const textOf = (field, value) => (Object.hasOwn(ledger.index.texts, field) && Object.hasOwn(ledger.index.texts[field], value) ? ledger.index.texts[field][value] : value);

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function block(text) {
    const rest = text.length - MOST_CHARACTERS;
    const cut = rest > 0 ? [element("em", {}, `${number(rest)} more characters are in the raw file.`)] : [];
    return element("pre", {}, address.visible(text.slice(0, MOST_CHARACTERS)), ...cut);
  }

  function filterLink(filters, text) {
    const href = `#${address.format(Object.entries(filters).map(([field, value]) => [field, [value]]))}`;
    return element("a", { href, className: "lp-name" }, shortened(address.oneLine(text), 120));
  }

  function names(at) {
    const goal = ledger.value("goal", at);
    const slices = [...ledger.columns.keys()].filter((field) => field.startsWith("slice."));
    return ["goal", "task", "agent", "run", "stage", ...slices, "commit"].flatMap((field) => {
      const name = ledger.value(field, at);
      const filters = field === "task" ? { goal, task: name } : { [field]: name };
      return name ? [element("span", {}, `${address.oneLine(field.replace(/^slice\./, ""))} `, filterLink(filters, name)), " "] : [];
    });
  }

  function webLink(at) {
    const href = ledger.url(at).trim();
    if (!WEB_ADDRESS.test(href) || address.visible(href) !== href) return [];
    return [element("a", { href, rel: "nofollow noopener noreferrer", className: "lp-name" }, `↗ ${shortened(href.replace(/^.*?\/\//, ""), 60)}`)];
  }

  function contents(at, output) {
    const [signature, cause, blame] = ["signature", "cause", "blame"].map((field) => ledger.value(field, at));
    const why = element("p", {}, "Signature ", filterLink({ signature }, textOf("signature", signature)), ". Cause ", filterLink({ cause }, cause), ", blame ", filterLink({ blame }, blame), " (a heuristic).");
    const said = output ? [element("p", {}, "Its output, less any colour codes:"), block(output)] : [];
    return [...(signature ? [why] : []), ...said, element("p", {}, "The line as it stands in the raw file:"), block(ledger.text(at))];
  }

  function line(at, isOpen) {
    const [kind, signature] = [ledger.value("verdict", at), ledger.value("signature", at)];
    const isRow = ledger.ROW_KINDS.includes(kind);
    const output = isRow ? ledger.output(at).replace(COLOUR, "").replaceAll("\r\n", "\n") : "";
    const gist = signature && signature !== "other" ? textOf("signature", signature) : (isRow ? output : ledger.text(at)).trim().split("\n", 1)[0];
    const time = ledger.times[at] ? `${new Date(1000 * ledger.times[at]).toISOString().slice(0, 19).replace("T", " ")} UTC` : "";
    const summary = element("summary", {}, gist ? shortened(address.oneLine(gist), 160) : isRow ? "(no output)" : "(empty)");
    const fold = element("details", { className: "lp-fold" }, summary);
    const fill = () => fold.children.length === 1 && fold.append(...contents(at, output));
    fold.addEventListener("toggle", fill);
    if (isOpen) fill(), (fold.open = true);
    const permalink = element("a", { href: `#line=${at + 1}`, className: "lp-permalink" }, `Line ${at + 1}`);
    const head = element("div", { className: "lp-row-head" }, permalink, " ", element("b", { className: `lp-is-${kind}` }, MARKS[kind] ?? kind), " ", element("time", {}, time));
    return element("article", { className: "lp-row" }, head, element("div", {}, element("div", { className: "lp-row-names" }, ...names(at), ...webLink(at)), fold));
  }

  /* A filter in words, for those that the form has no box for. */
  function described(field, values, filters) {
    const own = field.replace(/^not\./, "");
    if (field === "suspects") {
      const asOf = filters.has("suspects_at") ? `, as of line ${filters.get("suspects_at")[0]}` : "";
      return address.oneLine(`${values.join(" or ")} suspect goals${asOf}`);
    }
    if (field === "current" && values.length === 1 && Object.hasOwn(STANDINGS, values[0])) return STANDINGS[values[0]];
    const shown = values.slice(0, 3).map((value) => shortened(address.oneLine(textOf(own, value)), 60) || "(not given)");
    const more = values.length > 3 ? ` or ${values.length - 3} more` : "";
    return `${address.oneLine(own).replace(/[_.]/, " ")}: ${own === field ? "" : "not "}${shown.join(" or ")}${more}`;
  }

  function summary(found) {
    const counts = new Map(ledger.ROW_KINDS.map((kind) => [kind, 0]));
    for (const at of found) {
      const kind = ledger.value("verdict", at);
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
    }
    const noun = counts.size > ledger.ROW_KINDS.length ? "line" : "row";
    const parts = [...counts].filter(([, count]) => count).map(([kind, count]) => `${number(count)} ${kind}`);
    return found.length ? `${number(found.length)} ${noun}${found.length === 1 ? "" : "s"}: ${parts.join(", ")}.` : "No row matches.";
  }

  return { element, number, shortened, textOf, line, described, summary };
}
