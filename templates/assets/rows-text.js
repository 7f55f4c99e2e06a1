/* The explorer's filters on text. They take it in any letter case, and as a page or the raw file shows it. */
function ledgerpressTextFilters(ledger, address, match) {
  "use strict";
  const LABELS = ["signature", "first_line"];

  /* Whether a line's signature or first line holds the text. The names of masks count only with their brackets. */
  function inLabels(text) {
    const tests = LABELS.filter((field) => ledger.columns.has(field)).map((field) => {
      const { values, places } = ledger.columns.get(field);
      const holds = Uint8Array.from(values, (id) => {
        const label = id && id !== "other" ? match.folded(address.oneLine(ledger.index.texts[field][id])) : "";
        return (/[<>]/.test(text) ? label : label.replace(/<[a-z]+>/g, "<>")).includes(text);
      });
      return (at) => holds[places[at]];
    });
    return (at) => tests.some((holds) => holds(at));
  }

  function holdsAll(texts) {
    // A page ends a text that it cuts short with an ellipsis.
    const whole = texts.map((text) => (texts.length > 1 || text !== "…" ? text.replace(/ ?…$/, "") : text));
    const wanted = [...new Set(whole)].map((text) => ({
      text,
      isInLabel: inLabels(text),
      isNeverEscaped: !/[^!-~]|["\\/:]/.test(text),
      hasEscape: text.includes("\\"),
      parts: text.split(/: ?/),
    }));
    const hasSpaces = texts.some((text) => text.includes(" "));
    const spaced = (form) => (hasSpaces ? form.replace(/\s+/g, " ") : form);
    return (at) => {
      let line, raw, read;
      return wanted.every(({ text, isInLabel, isNeverEscaped, hasEscape, parts }) => {
        if (isInLabel(at)) return true;
        raw ??= (line = ledger.text(at)).toLowerCase();
        if (isNeverEscaped && !raw.includes(text) && !raw.includes("\\u")) return false;
        read ??= match.uncoloured(match.unescaped(line)).toLowerCase();
        // Without a backslash the raw line is not asked, or "nlines" would find "two\nlines".
        const forms = (hasEscape ? [read, raw, address.oneLine(read)] : [read]).map(spaced);
        const holds = (part) => forms.some((form) => form.includes(part));
        if (holds(text)) return true;
        // An output that is an object is shown as lines of `key: value`, without the raw line's quotes.
        return parts.length > 1 && parts.every(holds) && match.folded(ledger.output(at)).includes(text);
      });
    };
  }

  return {
    text: (text) => holdsAll(match.folded(text).split(" ")),
    phrase: (text) => holdsAll([match.folded(text)]),
  };
}
