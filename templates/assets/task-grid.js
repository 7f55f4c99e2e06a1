/* Narrows the grid of tasks to two agents and the tasks on which they differ. The address names their columns: #one=0&rival=3. */
(() => {
  "use strict";
  const LABEL_COLUMNS = 2;
  const table = document.querySelector(".lp-squares");
  const [headings, ...lines] = table.rows;
  const note = Object.assign(document.createElement("p"), { className: "lp-note", role: "status", hidden: true });
  table.parentElement.before(note);

  /* A cell's title ends with its counts. The rate is NaN where nothing was tested. */
  function rate(cell) {
    const [, passed, tested] = /: (\d+) of (\d+)( and \d+ untested)?$/.exec(cell.title.replaceAll(",", "")) ?? [];
    return passed / tested;
  }

  function linkToBoth(line, columns) {
    const [own, rivals] = columns.map((column) => line.cells[column].querySelector("a").href);
    const link = Object.assign(document.createElement("a"), { href: own + rivals.slice(rivals.lastIndexOf("&agent=")) });
    link.append(...line.cells[0].childNodes);
    line.cells[0].append(link);
  }

  const asked = new URLSearchParams(location.hash.slice(1));
  const columns = ["one", "rival"].map((name) => LABEL_COLUMNS + Number.parseInt(asked.get(name), 10));
  if (!columns.every((column) => column >= LABEL_COLUMNS && headings.cells[column])) return;
  for (const line of lines) {
    const [own, rivals] = columns.map((column) => rate(line.cells[column]));
    line.hidden = !(own > rivals || own < rivals);
    if (!line.hidden) linkToBoth(line, columns);
  }
  for (const row of table.rows) {
    for (const cell of row.cells) cell.hidden = cell.cellIndex >= LABEL_COLUMNS && !columns.includes(cell.cellIndex);
  }
  const [one, rival] = columns.map((column) => headings.cells[column].textContent);
  const whole = Object.assign(document.createElement("a"), { href: "index.html", textContent: "Show the whole grid" });
  note.append(`These are the tasks on which ${one} and ${rival} differ. `, whole, ".");
  note.hidden = false;
  note.scrollIntoView();
})();
