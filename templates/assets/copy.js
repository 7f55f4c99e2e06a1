// Completes the links and citations that readers quote, and gives each a button.
"use strict";

if (location.protocol !== "file:") {
  for (const site of document.querySelectorAll("[data-site]")) {
    site.textContent = new URL(site.dataset.site, location.href).href;
  }
}

for (const source of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  const button = Object.assign(document.createElement("button"), { className: "lp-button", textContent: "Copy" });
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", () =>
    navigator.clipboard.writeText(source.textContent).then(
      () => (button.textContent = "Copied"),
      () => getSelection().selectAllChildren(source),
    ),
  );
  source.after(button);
}
