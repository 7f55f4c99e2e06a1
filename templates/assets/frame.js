/* Runs straight after the header, before the page is first drawn. */

// From disk a browser refuses the search index and its worker, so there the search box is taken away.
if (location.protocol === "file:") {
  for (const element of document.querySelectorAll(".md-search, [for=__search]")) element.remove();
}

// Material restores the reader's choice of theme only once its bundle has loaded, which would flash.
for (const [part, value] of Object.entries(__md_get("__palette")?.color ?? {})) {
  document.body.setAttribute(`data-md-color-${part}`, value);
}
