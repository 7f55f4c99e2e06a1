/* Links each count to exactly the rows behind it, and each line number to its line, going by the figure's address.
   An address that is not known here, at any step, gets no link. */
(() => {
  "use strict";
  const address = ledgerpressAddress();
  const explorer = new URL("../rows/index.html", document.currentScript.src).href;
  const scopes = JSON.parse(document.querySelector("[data-row-scopes]")?.dataset.rowScopes ?? "{}");
  const [PASSED, FAILED, TESTED] = ["passed", "failed", "tested"].map((verdict) => ({ verdict }));
  const SUSPECTS = { suspects: "only" };
  const CURRENT = { current: "yes" };
  const ITS_ROW = Symbol("the filters in the nearest data-rows attribute");
  const LINE = /(\/(first_|last_|from_|control_|last_pass_|first_unusable_)?line|(example|output)_lines\/\d+)$/;

  /* Each step of an address narrows the rows. A key is the step's tokens, with * for a name. */
  const TALLY = { rows: {}, passed: PASSED, failed: FAILED, untested: { verdict: "untested" }, tested: TESTED };
  const cell = (goal, task, agent) => ({ goal, task, agent });
  const WITHIN = {
    ...TALLY,
    without_suspects: { suspects: "without" },
    suspect_rows: SUSPECTS,
    "by_goal/*": (goal) => ({ goal }),
    "by_task/*": (task) => ({ task }),
    "by_agent/*": (agent) => ({ agent }),
    "by_run/*": (run) => ({ run }),
    "by_signature/*": (signature) => ({ ...FAILED, signature }),
    "by_period/*": period,
    "by_field/*/*": (field, value) => ({ [`by.${field}`]: value }),
    "measures/*/*": measured,
    "blame/*": (blame) => ({ blame }),
    checker_or_environment: { blame: ["checker", "environment"] },
    current_failures: { current: "yes" },
    "by_slice/*/*": (field, value) => ({ [`slice.${field}`]: value }),
    "tasks_hit/*/*": (goal, task) => ({ goal, task }),
    other_goals: (place) => others(place, "goal", "by_goal"),
    other_tasks: (place) => others(place, "task", "by_task"),
    other_agents: (place) => others(place, "agent", "by_agent"),
    other_runs: (place) => others(place, "run", "by_run", {}, [""]),
    other_signatures: (place) => others(place, "signature", "by_signature", FAILED),
    "other_values/*": (field, place) => others(place, `by.${field}`, "by_field", {}, [], field),
    "bars/*/*": (bar, key) =>
      Object.hasOwn(TALLY, key) && (key === "rows" ? {} : { [`bar.${bar}`]: key === "tested" ? ["passed", "failed"] : key }),
    "grid/cells/*/*/*": cell,
    "funnel/stages/*": (stage) => ({ stage }),
    "funnel/without_stage": { stage: "" },
    stopped: FAILED,
    finished: PASSED,
    ended: TESTED,
    "self_report/claims": { ...TESTED, claimed: ["passed", "failed"] },
    "self_report/misreported": { misreported: "yes" },
    "self_report/overclaimed": { ...FAILED, claimed: "passed" },
    "self_report/underclaimed": { ...PASSED, claimed: "failed" },
    "self_report/claimed_success/*": (key) => ["passed", "failed"].includes(key) && { verdict: key, claimed: "passed" },
    "self_report/claimed_failure/*": (key) => ["passed", "failed"].includes(key) && { verdict: key, claimed: "failed" },
  };
  const FIGURES = {
    totals: {},
    left_out: { current: "left-out" },
    "current/agents/*": (agent) => ({ ...CURRENT, agent }),
    "current/goals/*/agents/*": (goal, agent) => ({ ...CURRENT, goal, agent }),
    "current/slices/*/*/agents/*": (field, value, agent) => ({ ...CURRENT, [`slice.${field}`]: value, agent }),
    "current/slices/*/*": (field, value) => ({ ...CURRENT, [`slice.${field}`]: value }),
    "current/goals/*": (goal) => ({ ...CURRENT, goal }),
    "current/undated_left_out": { dated: "no", run: "", "not.current": "yes" },
    current: CURRENT,
    "stale/agents/*": (agent) => ({ current: "stale", agent }),
    "without_suspects/suspect_rows": SUSPECTS,
    without_suspects: WITHIN.without_suspects,
    "ledger/*": (key) => ["blank", "unreadable", "other"].includes(key) && { verdict: key },
    "goals/*": (goal) => ({ goal }),
    "agents/*": (agent) => ({ agent }),
    "runs/*": (run) => ({ run }),
    "slices/*/*": (field, value) => ({ [`slice.${field}`]: value }),
    "measures/*/by_period/*/*": (name, label, key, place) =>
      measured(name, key) && period(label, place) && { ...measured(name, key), ...period(label, place) },
    "trend/undated": { dated: "no" },
    "trend/periods/*": period,
    "trend/by_run/*": (run) => ({ run }),
    "changes/*/signature/*": (number, key, place) => ofChange(place, number, key.replace("failures_", ""), "signature"),
    "changes/*/slice/*": (number, side, place) => ofChange(place, number, side, "slice"),
    "changes/*/*": (number, side, place) => ofChange(place, number, side),
    "findings/stopped-passing/*/*": stopped,
    "failures/rows": FAILED,
    "failures/signatures/*": (signature) => ({ signature }),
    "failures/first_lines/*": (first_line) => ({ first_line }),
    "failures/causes/*": (cause) => ({ cause }),
    "failures/blame/*": (blame) => ({ blame }),
    "failures/checker_or_environment": WITHIN.checker_or_environment,
    "failures/by_agent/*": (agent) => ({ ...FAILED, agent }),
    "failures/current_by_agent/*": (agent) => ({ ...FAILED, agent, current: "yes" }),
    "failures/recent": recent,
    "failures/fix_first/*/rows": () => ({ [ITS_ROW]: true }),
    "failures/fix_first/*/recent_rows": (_, place) => recent(place) && { ...recent(place), [ITS_ROW]: true },
    "rules/causes/*": (rule) => ({ rule }),
    "findings/*/*/worst_cells/*": (code, name) => affected(code, name, { [ITS_ROW]: true }),
    "findings/*/*/affected_rows": (code, name) => affected(code, name, {}),
    "findings/*/*/affected_passes": (code, name) => affected(code, name, PASSED),
    "findings/*/*/affected_failures": (code, name) => affected(code, name, FAILED),
    "findings/*/*/goal_passes": (code, name) => ({ ...subject(code, name), ...PASSED }),
    "findings/*/*": (code, name) => (scopes.findings?.[code]?.own ? affected(code, name, {}) : subject(code, name)),
    "finding_kinds/*/affected_rows": allAffected,
    "study/without_run": { run: "" },
    "study/bars/*/*": WITHIN["bars/*/*"],
    "study/self_report/*": (key) => WITHIN[`self_report/${key}`] && { ...WITHIN[`self_report/${key}`], "not.run": "" },
    "study/comparisons/*/*/*/*/*/*/*": (before, after, list, goal, task, agent, side) =>
      list.endsWith("_cells") && { run: side === "before" ? before : after, ...cell(goal, task, agent) },
  };
  const DIFF = {
    from: ({ scope }) => lines(1, scope.since),
    to: {},
    added,
    cells: () => null,
    "signatures/gone/listed/*": (_, { scope }) => ({ ...lines(1, scope.since), [ITS_ROW]: true }),
    "*/*/listed/*": (_kind, _which, _at, place) => ({ ...added(place), [ITS_ROW]: true }),
  };
  const ENTRY = {
    totals: {},
    without_suspects: WITHIN.without_suspects,
    added,
    "counts/*": (key) => ["passed", "failed", "untested", "blank", "unreadable", "other"].includes(key) && { verdict: key },
  };

  function measured(name, key) {
    return { count: { [`has.${name}`]: "yes" }, missing: { [`has.${name}`]: "no" }, passes: { ...PASSED, [`has.${name}`]: "yes" } }[key];
  }

  function lines(first, last) {
    return { lines: `${first}-${last ?? ""}` };
  }

  function added({ scope }) {
    return lines(scope.since + 1, scope.last);
  }

  function recent({ scope }) {
    // The recent rows start at a time or, in a ledger without times, at a line.
    return typeof scope.recent === "string" ? { from: scope.recent } : scope.recent && lines(scope.recent, scope.last);
  }

  /* A page carries the entries of model/findings.py for the findings that it shows. */
  function subject(code, name) {
    const field = scopes.findings?.[code]?.subject;
    return ["goal", "agent"].includes(field) ? { [field]: name } : null;
  }

  function affected(code, name, more) {
    const rows = scopes.findings?.[code]?.rows;
    return rows && { ...subject(code, name), ...rows, ...more };
  }

  /* Where a finding concerns all the rows of its subject, the page names the subjects. */
  function allAffected(code) {
    const rows = scopes.findings?.[code]?.rows;
    return rows && (Object.keys(rows).length ? rows : { [ITS_ROW]: true });
  }

  /* A page carries the filters of the changes that it shows, and of what has stopped passing. They are today's. */
  function ofChange({ scope }, number, side, part) {
    const change = scope.last === undefined && ["before", "after"].includes(side) && scopes.changes?.[number];
    return change && { ...change[side], ...change[part] };
  }

  function stopped(name, key, { scope }) {
    const one = scope.last === undefined && Object.hasOwn(scopes.stopped ?? {}, name) && scopes.stopped[name];
    if (one && Object.hasOwn(TALLY, key)) return { ...one.subject, ...TALLY[key] };
    return one && ["failures_since", "affected_rows", "affected_failures"].includes(key) && { ...one.subject, ...one.since };
  }

  function period(label, { scope }) {
    const from = label.replace(" ", "T").slice(0, 13);
    const weekEnd = () => new Date(Date.parse(from) + 6 * 864e5).toISOString().slice(0, 10);
    return scope.unit && { from, to: scope.unit === "week" ? weekEnd() : from };
  }

  function tokensOf({ dataset: { figure } }) {
    const pointer = figure.startsWith("#") ? address.decode(figure.slice(1)) : figure;
    return pointer.split("/").slice(1).map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
  }

  /* A table's folded last line stands for all that the lines above it do not name. */
  function others({ figure, depth }, field, list, more, unnamed = [], ...under) {
    const body = figure.closest(".lp-rest")?.parentElement;
    const listed = Array.from(body?.querySelectorAll("[data-figure]") ?? [], tokensOf)
      .filter((tokens) => tokens[depth] === list)
      .map((tokens) => tokens[depth + 1 + under.length]);
    return body && { ...more, [`not.${field}`]: [...unnamed, ...new Set(listed)] };
  }

  const compiled = (steps) => Object.entries(steps).map(([pattern, narrow]) => [pattern.split("/"), narrow]);
  const [within, figures, diff, entry] = [WITHIN, FIGURES, DIFF, ENTRY].map(compiled);

  function follow(tokens, steps, figure, scope) {
    const filters = scope.last === undefined ? {} : lines(1, scope.last);
    for (let depth = 0; depth < tokens.length; steps = within) {
      const fits = ([pattern]) => pattern.every((part, at) => (part === "*" ? depth + at < tokens.length : part === tokens[depth + at]));
      const [pattern, narrow] = steps.find(fits) ?? [];
      if (!pattern) return null;
      const names = tokens.slice(depth).filter((_, at) => pattern[at] === "*");
      const more = typeof narrow === "function" ? narrow(...names, { figure, scope, depth }) : narrow;
      if (!more) return null;
      Object.assign(filters, more);
      depth += pattern.length;
    }
    return filters;
  }

  function filtersOf(figure) {
    const source = figure.dataset.in;
    const isEntry = source === "snapshots/index.json";
    const tokens = tokensOf(figure);
    const scope = !source ? (scopes["figures.json"] ?? {}) : scopes[isEntry ? tokens.splice(0, 2)[1] : source];
    if (!scope) return null;
    if (LINE.test(figure.dataset.figure)) return new Map([["line", [figure.textContent]]]);
    const found = follow(tokens, isEntry ? entry : "since" in scope ? diff : figures, figure, scope);
    if (!found) return null;
    // The index goes by today's suspects, and every other file by its own.
    if (found.suspects && source && !isEntry) found.suspects_at = scope.last;
    const given = found[ITS_ROW] ? figure.closest("[data-rows]")?.dataset.rows : "";
    if (given === undefined) return null;
    const filters = new Map([...address.parse(given), ...Object.entries(found).map(([field, values]) => [field, [values].flat()])]);
    const kinds = [...filters.keys()].map((field) => field.replace(/^not\./, "").split(".")[0]);
    if (kinds.some((kind) => scope.stale?.includes(kind) || (scope.only && !scope.only.includes(kind)))) return null;
    // So that the explorer can say so, should the ledger have moved on since this page was built.
    return filters.set("count", [figure.textContent.replaceAll(",", "")]);
  }

  function addLink(figure) {
    if (!/^[1-9][0-9,]*$/.test(figure.textContent) || figure.closest("a, summary, [data-copy]")) return;
    const filters = filtersOf(figure);
    if (!filters) return;
    const link = Object.assign(document.createElement("a"), { className: "lp-count", href: `${explorer}#${address.format(filters)}` });
    link.title = filters.has("line") ? "Show this line" : "Show these rows";
    link.append(...figure.childNodes);
    figure.append(link);
  }

  /* Thousands of links at once would stall the page, so the later lines of a long table wait until they are near. */
  const LINES_AT_ONCE = 300;
  const waiting = new Set(document.querySelectorAll(`tbody > :nth-child(n + ${LINES_AT_ONCE + 1})`));
  const watcher = new IntersectionObserver((sightings) => {
    for (const { target } of sightings.filter(({ isIntersecting }) => isIntersecting)) {
      watcher.unobserve(target);
      if (waiting.delete(target)) target.querySelectorAll("[data-figure]").forEach(addLink);
    }
  }, { rootMargin: "100%" });
  for (const figure of document.querySelectorAll("[data-figure]")) if (!waiting.has(figure.closest("tr"))) addLink(figure);
  for (const line of waiting) watcher.observe(line);
})();
