/* The explorer's form. `go` is given each change to the filters, and `fill` shows the filters of an address. */
function ledgerpressRowForm(form, ledger, address, view, go) {
  "use strict";
  const SUGGESTIONS = 50;
  // The box that is being typed into. All that is typed there is one step in the browser's history.
  let typedIn = null;

  function apply(control, value) {
    const inPlace = typedIn === control;
    if (go({ [control.name]: value || null }, { inPlace, source: control }) && control.tagName === "INPUT") typedIn = control;
  }

  /* A box cannot hold every character, so names are typed as pages show them. */
  function wireName(input) {
    const names = ledger.columns.get(input.name)?.values.filter(Boolean) ?? [];
    let shown;
    const spellings = () => (shown ??= names.map(address.oneLine));
    const suggest = () => {
      const typed = input.value.trim().toLowerCase();
      const near = spellings().filter((name) => name.toLowerCase().includes(typed)).slice(0, SUGGESTIONS);
      input.list.replaceChildren(...near.map((value) => view.element("option", { value })));
    };
    const named = (text) => (names.includes(text) ? text : names[spellings().indexOf(text)]);
    const known = () => named(input.value) ?? named(input.value.trim());
    input.onfocus = suggest;
    input.onchange = () => apply(input, known() ?? input.value.trim());
    input.oninput = () => {
      suggest();
      if (!input.value || known()) input.onchange();
    };
  }

  /* While 2026 is typed, the box gives the years 0002, 0020 and 0202, and no date at all for a day that starts with 0. */
  function wireDate(input) {
    const applyIf = (isReady) => isReady && apply(input, input.value);
    input.onchange = () => applyIf(!input.value.startsWith("0") && !input.validity.badInput);
    input.onblur = () => applyIf(input.value.startsWith("0"));
  }

  /* A list for each field that slices the rows. A value that a list cannot hold is still reached by its links. */
  function addSliceLists() {
    for (const [name, { values }] of ledger.columns) {
      if (!name.startsWith("slice.")) continue;
      const plain = values.filter((value) => value && value === address.oneLine(value)).slice(0, SUGGESTIONS).sort();
      const options = plain.map((value) => new Option(view.name(value, 60), value));
      const list = view.element("select", { name }, new Option("any", ""), ...options);
      form.elements.verdict.closest("label").before(view.element("label", {}, address.oneLine(name.slice("slice.".length)), list));
    }
  }

  addSliceLists();
  const controls = [...form.elements];
  for (const control of controls) {
    if (control.list) wireName(control);
    else if (control.type === "date") wireDate(control);
    else if (control.name === "text") control.oninput = () => apply(control, control.value.replace(/\s+/g, " ").trim());
    else control.onchange = () => apply(control, control.value);
  }
  for (const [id, text] of Object.entries(ledger.index.texts.signature).sort((a, b) => a[1].localeCompare(b[1], "en"))) {
    form.elements.signature?.append(new Option(view.name(text, 90), id));
  }
  form.onsubmit = (event) => event.preventDefault();
  // Material takes single letters as shortcuts, even from a list that is being typed into.
  form.onkeydown = (event) => event.stopPropagation();
  form.addEventListener("focusout", () => (typedIn = null));
  form.hidden = false;

  /* Gives the fields that the form can show. The control that made the change is left as the reader has it. */
  function fill(filters, source) {
    if (source !== typedIn) typedIn = null;
    return controls.flatMap((control) => {
      if (control === source) return [control.name];
      const values = filters.get(control.name) ?? [];
      const text = values.length === 1 ? address.oneLine(values[0]) : "";
      if (control.value !== text) control.value = text;
      if (control.selectedIndex < 0) control.value = "";
      return text && control.value === text ? [control.name] : [];
    });
  }

  return { fill };
}
