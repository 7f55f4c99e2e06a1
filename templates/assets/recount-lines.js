/* What a line of a ledger is. A worker runs this function's source, so it may use nothing outside itself. */
function ledgerpressLines(rules, options) {
  "use strict";
  const MAX_DEPTH = 200;
  const MAX_LINE_BYTES = 32 << 20;
  const SPACE = /[ \t\r\n]*/y;
  const ATOM = /true|false|null|NaN|-?Infinity|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?/y;
  const UTF8_OR_STRAY = new RegExp(
    "([\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]" +
      "|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2})|[\x80-\xff]",
    "g",
  );
  // Python's white space, which is not quite JavaScript's.
  const WHITE = /[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]/;
  const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const windows1252 = new TextDecoder("windows-1252");

  function decode(bytes) {
    try {
      return utf8.decode(bytes);
    } catch {
      const characters = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
      return characters.replace(UTF8_OR_STRAY, (found, isUtf8, at) =>
        (isUtf8 ? utf8 : windows1252).decode(bytes.subarray(at, at + found.length)),
      );
    }
  }

  /* JSON.parse refuses NaN and forgets how a number was written, so values are read here.
     An object is a Map; true, false and numbers are {atom: their text}. */
  function parse(text) {
    let at = 0;
    const match = (pattern) => {
      pattern.lastIndex = at;
      if (!pattern.test(text)) throw new SyntaxError();
      return text.slice(at, (at = pattern.lastIndex));
    };
    const takes = (mark) => (text[at] <= " " && match(SPACE), text[at] === mark && ++at);
    const needs = (mark) => {
      if (!takes(mark)) throw new SyntaxError();
    };
    function restOfString() {
      const start = at - 1;
      while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
      return JSON.parse(text.slice(start, ++at));
    }
    function members(closer, depth, readOne) {
      if (depth >= MAX_DEPTH) throw new SyntaxError();
      if (takes(closer)) return;
      do readOne();
      while (takes(","));
      needs(closer);
    }
    function value(depth) {
      if (takes('"')) return restOfString();
      if (takes("[")) {
        const list = [];
        members("]", depth, () => list.push(value(depth + 1)));
        return list;
      }
      if (takes("{")) {
        const object = new Map();
        members("}", depth, () => {
          needs('"');
          const key = restOfString();
          needs(":");
          object.set(key, value(depth + 1));
        });
        return object;
      }
      const atom = match(ATOM);
      return atom === "null" ? null : { atom };
    }
    try {
      const whole = value(0);
      match(SPACE);
      return at === text.length ? whole : null;
    } catch (error) {
      if (error instanceof SyntaxError) return null;
      throw error;
    }
  }

  /* An atom as Python writes it: 1.50 is 1.5, 1e2 is 100.0, and integers keep every digit. */
  function written(atom) {
    if (/^-?[0-9]+$/.test(atom) && atom.length <= 600) return String(BigInt(atom));
    if (!/[0-9]/.test(atom)) return atom;
    const number = Number(atom);
    const size = Math.abs(number);
    if (size === Infinity) return String(number);
    if (size && (size < 1e-4 || size >= 1e16)) return number.toExponential().replace(/(?<=e[-+])(?=.$)/, "0");
    return Object.is(number, -0) ? "-0.0" : number + (Number.isInteger(number) ? ".0" : "");
  }

  function asJson(value) {
    if (typeof value === "string") return `"${value.replace(/["\\\0-\x1f]/g, (c) => JSON.stringify(c).slice(1, -1))}"`;
    if (value instanceof Map) return `{${[...value].map((pair) => pair.map(asJson).join(":"))}}`;
    if (Array.isArray(value)) return `[${value.map(asJson)}]`;
    return value === null ? "null" : written(value.atom);
  }

  function strip(text) {
    let [start, end] = [0, text.length];
    while (start < end && WHITE.test(text[start])) start++;
    while (start < end && WHITE.test(text[end - 1])) end--;
    return text.slice(start, end);
  }

  function follow(record, path) {
    if (record.has(path)) return record.get(path);
    let value = record;
    for (const step of path.split(".")) {
      if (value instanceof Map) value = value.get(step);
      else if (Array.isArray(value) && /^-?[0-9]+$/.test(step)) value = value.at(Number(step));
      else if (value !== null) return undefined;
    }
    return value;
  }

  /* The first of the field's paths that has a value; else null if one is there but empty; else undefined. */
  function field(name) {
    const paths = (rules.fields[name] ?? name).split("|").map(strip);
    return (record) => {
      let found;
      for (const path of paths) {
        const value = follow(record, path);
        if (value === undefined) continue;
        if (typeof value === "string" ? strip(value) : value?.atom || value?.length || value?.size) return value;
        found = null;
      }
      return found;
    };
  }

  const nameOf = (value) => (value == null ? "(none)" : typeof value === "string" ? value : asJson(value));

  /* As `output_text` in ledger/fields.py, so that a message inside a list or an object keeps its own lines. */
  function outputOf(value) {
    if (Array.isArray(value)) return value.map(outputOf).join("\n");
    if (!(value instanceof Map)) return value == null ? "" : nameOf(value);
    return Array.from(value, ([key, item]) => (value.size > 1 ? `${key}: ` : "") + outputOf(item)).join("\n");
  }

  function wordOf(value) {
    if (typeof value !== "string") return value?.atom && wordOf(written(value.atom).replace("Infinity", "inf"));
    return strip(value).toLowerCase().replace(/^(-?\p{Nd}+)\.0$/u, "$1");
  }

  const NAMES = ["goal", "task", "agent"];
  const kinds = { pass: "passed", fail: "failed", untested: "untested" };
  const meanings = new Map();
  for (const [meaning, words] of Object.entries(rules.built_in_verdicts)) {
    for (const word of words) meanings.set(word, kinds[meaning]);
  }
  for (const [word, meaning] of Object.entries(rules.verdicts)) meanings.set(wordOf(word), kinds[meaning]);
  const [passed, intent, control, ...names] = ["passed", "intent", "control", ...NAMES].map(field);
  const aliases = NAMES.map((key) => new Map(Object.entries(rules.aliases?.[key] ?? {})));
  const counted = (name, at) => aliases[at].get(name) ?? name;

  /* From a line's bytes to [what it is], followed by its goal, task and agent if it is a row.
     With the option `asOutput`, those three are written as an output is, and not as a name. */
  return (bytes) => {
    if (bytes.length > MAX_LINE_BYTES) return ["unreadable"];
    const text = decode(bytes).replace(/^\ufeff/, "");
    const record = parse(text);
    if (!(record instanceof Map)) return [/[^ \t\r]/.test(text) ? "unreadable" : "blank"];
    const verdict = passed(record);
    if (verdict == null && intent(record) != null) return ["other"];
    const kind = verdict === null ? "untested" : meanings.get(wordOf(verdict));
    if (!kind) return ["unreadable"];
    if (wordOf(control(record)) === "true") return ["other"];
    return [kind, ...names.map((name) => (options?.asOutput ? outputOf : nameOf)(name(record))).map(counted)];
  };
}
