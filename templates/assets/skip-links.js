/* A link that skips to the content moves the focus and leaves the address alone, since the address may hold filters. */
document.addEventListener("click", (event) => {
  if (!event.target.closest('.lp-skip[href="#content"], .md-skip')) return;
  event.preventDefault();
  const content = Object.assign(document.getElementById("content"), { tabIndex: -1 });
  content.style.outline = "none";
  content.addEventListener("blur", () => content.removeAttribute("tabindex"), { once: true });
  content.focus({ preventScroll: true });
  content.scrollIntoView();
});
