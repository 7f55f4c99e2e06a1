/* The reader's place among the rows, kept in each entry of the browser's history. A browser cannot restore it by itself,
   since the rows arrive after the page has loaded. */
function ledgerpressPlace(list) {
  "use strict";
  // Browsers refuse a page that rewrites its history too often.
  const PAUSE_MS = 300;
  const folds = () => [...list.querySelectorAll("details")];
  let timer, shownFor;

  function keep() {
    clearTimeout(timer);
    removeEventListener("beforeunload", keep);
    if (shownFor !== location.href) return;
    const open = folds().flatMap((fold, at) => (fold.open ? [at] : []));
    history.replaceState({ ...history.state, rows: { top: scrollY, open } }, "");
  }

  function keepSoon() {
    clearTimeout(timer);
    timer = setTimeout(keep, PAUSE_MS);
    // Only for the pause, since a browser may refuse to keep a page with this listener in memory for Back.
    addEventListener("beforeunload", keep);
  }

  /* Call it before the rows change, so that the page's jumps are not taken for the reader's. */
  function leave() {
    clearTimeout(timer);
    shownFor = null;
  }

  /* Call it once the rows are shown. False if the reader has not been here before. */
  function resume() {
    const { top, open } = history.state?.rows ?? {};
    folds().forEach((fold, at) => {
      if (!open) return;
      fold.open = open.includes(at);
      // The browser's own event comes later, and a fold has no height until it is filled.
      if (fold.open) fold.dispatchEvent(new Event("toggle"));
    });
    if (open) scrollTo(0, top);
    shownFor = location.href;
    return Boolean(open);
  }

  history.scrollRestoration = "manual";
  addEventListener("scroll", keepSoon, { passive: true });
  list.addEventListener("toggle", keepSoon, true);
  addEventListener("click", ({ target }) => target.closest("a") && keep(), true);
  return { keep, leave, resume };
}
