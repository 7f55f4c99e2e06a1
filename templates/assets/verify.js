/* The Verify page: its commands name the address that it is read from, and its button recounts the raw file. */
(() => {
  "use strict";
  const GOAL_KEYS = ["rows", "passed", "failed", "untested"];
  const isServed = location.protocol.startsWith("http");
  const site = new URL("..", document.currentScript.src);
  const part = (name) => document.getElementById(`recount-${name}`);
  const { hosted } = part("controls").dataset;
  const shown = (value) => (typeof value === "number" ? value.toLocaleString("en-US") : String(value ?? "missing"));

  function element(tag, text, properties = {}) {
    return Object.assign(document.createElement(tag), { textContent: text }, properties);
  }

  function mark(agrees) {
    return element("span", agrees ? "✓ agrees" : "✗ differs", { className: agrees ? "lp-agrees" : "lp-differs" });
  }

  function report(text, outcome = "") {
    Object.assign(part("status"), { textContent: text, className: outcome });
  }

  async function publishedFigures(signal) {
    if (!isServed) return JSON.parse(part("figures").textContent);
    const response = await fetch(new URL("figures.json", site), { cache: "no-cache", signal });
    if (!response.ok) throw new Error(`the server answered ${response.status} for figures.json`);
    return response.json();
  }

  /* From disk a browser starts no worker from a file, but does from a blob. */
  function countInWorker(source, published, signal) {
    const parts = [ledgerpressLines, ledgerpressSha256, ledgerpressCount, `onmessage = ${ledgerpressWork}`];
    const url = URL.createObjectURL(new Blob([parts.join("\n")], { type: "text/javascript" }));
    const worker = new Worker(url);
    worker.postMessage({ source, isElsewhere: Boolean(hosted), lines: published.ledger.lines, rules: published.rules });
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      worker.onerror = (event) => reject(new Error(event.message));
      worker.onmessage = ({ data }) => {
        if (data.counted) resolve(data.counted);
        else if (data.error) reject(new Error(data.error));
        else part("progress").value = data.lines / (published.ledger.lines || 1);
      };
    }).finally(() => (worker.terminate(), URL.revokeObjectURL(url)));
  }

  function markTotals(counted, published) {
    return Array.from(part("totals").querySelectorAll("[data-figure]"), (figure) => {
      const [, group, key] = figure.dataset.figure.split("/");
      const [ours, theirs] = [counted[group][key], published[group][key]];
      const [recounted, verdict] = Array.from(figure.closest("tr").cells).slice(-2);
      // What this page shows and what figures.json holds must both be right.
      const agrees = ours === theirs && shown(ours) === figure.textContent;
      recounted.textContent = shown(ours) + (shown(theirs) === figure.textContent ? "" : ` (figures.json: ${shown(theirs)})`);
      verdict.replaceChildren(mark(agrees));
      return agrees;
    });
  }

  /* A site with very many goals lists only some, and gives the number and the sum of the others. */
  function otherGoals(tallies, stated) {
    const sum = Object.fromEntries(GOAL_KEYS.map((key) => [key, tallies.reduce((total, own) => total + own[key], 0)]));
    const rate = sum.passed + sum.failed ? sum.passed / (sum.passed + sum.failed) : null;
    const aside = (ours, claimed, what) => (ours === claimed ? "" : ` (published ${what}: ${claimed})`);
    const faults = aside(tallies.length, stated.count, "number") + aside(rate, stated.pass_rate, "rate");
    return [element("em", `${shown(tallies.length)} other ${tallies.length === 1 ? "goal" : "goals"}${faults}`), sum, stated, !faults];
  }

  function markGoals(counted, published) {
    const theirs = new Map(Object.entries(published.goals));
    const unlisted = [...counted.goals.keys()].filter((goal) => !theirs.has(goal));
    const names = [...theirs.keys(), ...(published.other_goals ? [] : unlisted)];
    const entries = names.map((goal) => [element("span", goal, { className: "lp-name" }), counted.goals.get(goal), theirs.get(goal), true]);
    if (published.other_goals) entries.push(otherGoals(unlisted.map((goal) => counted.goals.get(goal)), published.other_goals));
    const rows = entries.map(([heading, own, stated, restAgrees]) => {
      const [row, name] = [element("tr", ""), element("th", "", { scope: "row" })];
      name.append(heading);
      const pairs = GOAL_KEYS.map((key) => [own?.[key], stated?.[key]]);
      const agrees = restAgrees && pairs.every(([ours, claimed]) => ours === claimed);
      const cells = pairs.map(([ours, claimed]) =>
        element("td", shown(ours) + (ours === claimed ? "" : ` (published: ${shown(claimed)})`)),
      );
      row.append(name, ...cells, element("td", ""));
      row.lastChild.append(mark(agrees));
      return { row, agrees };
    }).sort((a, b) => a.agrees - b.agrees);
    const body = part("goals").querySelector("tbody");
    body.replaceChildren();
    for (const { row } of rows) body.append(row);
    Object.assign(part("goals"), { hidden: !rows.length, open: rows.some(({ agrees }) => !agrees) });
    return rows.map(({ agrees }) => agrees);
  }

  function conclude(counted, published) {
    const [totals, goals] = [markTotals(counted, published), markGoals(counted, published)];
    const wrong = (marks) => marks.filter((agrees) => !agrees).length;
    const later = counted.goesOn ? " The file also has later lines, which these figures do not cover." : "";
    const listed = goals.length - (published.other_goals ? 1 : 0);
    const ofGoals = `${shown(listed)} ${listed === 1 ? "goal" : "goals"}${published.other_goals ? " and the sum of the others" : ""}`;
    if (wrong(totals) + wrong(goals)) {
      const stale = isServed ? " If the site was updated in the last ten minutes, reload and try again." : "";
      const counts = `${wrong(totals)} of ${totals.length} totals, and ${shown(wrong(goals))} of ${ofGoals}`;
      report(`✗ The recount differs: ${counts}.${later}${stale}`, "lp-differs");
    } else {
      report(`✓ The hash, every total below and the counts of ${ofGoals} agree with the raw file.${later}`, "lp-agrees");
    }
  }

  async function recount(source) {
    for (const cell of part("totals").querySelectorAll("tbody td:nth-last-child(-n+2)")) cell.textContent = "";
    part("goals").hidden = part("start").disabled = true;
    Object.assign(part("progress"), { hidden: false, value: 0 });
    const attempt = new AbortController();
    const cancel = element("button", "Cancel", { type: "button", className: "lp-button", onclick: () => attempt.abort() });
    part("progress").after(cancel);
    report("Counting…");
    try {
      const published = await publishedFigures(attempt.signal);
      conclude(await countInWorker(source, published, attempt.signal), published);
    } catch (error) {
      if (attempt.signal.aborted) return report("Cancelled. Nothing was checked.");
      const remedy = hosted ? "Download the raw file and choose that copy" : "Try again";
      report(`Nothing was checked: ${error.message}. ${remedy}, or use one of the commands below.`, "lp-differs");
    } finally {
      part("progress").hidden = true;
      part("start").disabled = false;
      if (document.activeElement === cancel) part("start").focus();
      cancel.remove();
      part("file").value = "";
    }
  }

  if (isServed) {
    for (const place of document.querySelectorAll(".lp-site")) place.textContent = site.href.replaceAll("'", "%27");
    for (const line of document.querySelectorAll(".lp-if-served")) line.hidden = false;
    for (const line of document.querySelectorAll(".lp-if-folder")) line.hidden = true;
  } else if (!hosted) {
    report("This page is open from disk, so it will ask for the raw file: choose ledger.jsonl in the site's data folder.");
  }
  part("controls").hidden = false;
  part("start").onclick = () => (hosted || isServed ? recount(hosted ?? new URL("data/ledger.jsonl", site).href) : part("file").click());
  if (hosted) part("choose").onclick = () => part("file").click();
  part("file").onchange = ({ target }) => target.files.length && recount(target.files[0]);
})();
