/* The raw file in memory, with each line's fields as columns. export/row_index.py writes the index read here. */

/* Calls step(0) to step(count - 1), giving way to the reader every few milliseconds. False if stopped. */
async function ledgerpressInSlices(count, step, goesOn) {
  "use strict";
  for (let at = 0; at < count; ) {
    const until = performance.now() + 25;
    do step(at++);
    while (at < count && (at % 32 || performance.now() < until));
    // Not a timer, which a background tab would slow to one slice a second.
    await new Promise((resume) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = resume;
      channel.port2.postMessage(0);
    });
    if (!goesOn(at)) return false;
  }
  return true;
}

async function ledgerpressLedger(stream, index, onProgress) {
  "use strict";
  const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const ROW_KINDS = ["passed", "failed", "untested"];
  const mismatch = () => new Error("it is not the file that this site was built from");

  /* A cache may give a later, longer file. Only the lines that the index describes are read. */
  async function download() {
    const [bytes, reader] = [new Uint8Array(index.bytes), stream.getReader()];
    for (let size = 0; size < bytes.length; ) {
      const { value, done } = await reader.read();
      if (done) throw mismatch();
      bytes.set(value.subarray(0, bytes.length - size), size);
      size += value.length;
      onProgress(Math.min(size / bytes.length, 1) / 2);
    }
    reader.releaseLock();
    return bytes;
  }

  /* Over plain HTTP a browser offers no hash, and the counts of lines and rows must do. */
  async function checkHash(bytes) {
    const digest = await crypto.subtle?.digest("SHA-256", bytes);
    const hex = digest && Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
    if (digest && hex !== index.sha256) throw mismatch();
  }

  /* A function that gives a packed column's next value each time that it is called. */
  function unpacker(text) {
    let [at, value, left] = [0, 0, 0];
    function number() {
      for (let sum = 0, scale = 1; ; scale *= 32) {
        const digit = DIGITS.indexOf(text[at++]);
        sum += (digit & 31) * scale;
        if (digit < 32) return sum;
      }
    }
    return () => {
      if (!left) {
        const head = number();
        [value, left] = [Math.floor(head / 2), head % 2 ? number() : 1];
      }
      left--;
      return value;
    };
  }

  /* A column gives each line a place in its `values`. Place 0 is the empty value, for a line that has none. */
  const columns = new Map();
  function collector(field) {
    const [values, places, known] = [[""], new Uint32Array(index.lines), new Map()];
    columns.set(field, { values, places });
    return (at, value) => {
      if (!known.has(value)) known.set(value, values.push(value) - 1);
      places[at] = known.get(value);
    };
  }

  const published = index.columns.flatMap(({ fields, values, rows }) => {
    if (values.every((own) => !own.some(Boolean))) return [];
    const places = new Uint32Array(index.lines);
    fields.forEach((field, at) => columns.set(field, { values: ["", ...values.map((own) => own[at])], places }));
    return [{ places, next: unpacker(rows) }];
  });

  const bytes = await download();
  await checkHash(bytes);
  const [starts, times] = [new Float64Array(index.lines + 1), new Uint32Array(index.lines)];
  const raw = (at) => bytes.subarray(starts[at], starts[at + 1] - 1);
  const classify = ledgerpressLines(index.rules);
  const collect = ["verdict", "goal", "task", "agent"].map(collector);
  const nextTime = unpacker(index.times);
  let [rows, time] = [0, 0];

  function read(at) {
    starts[at + 1] = bytes.indexOf(10, starts[at]) + 1;
    if (!starts[at + 1]) throw mismatch();
    const fields = classify(raw(at));
    fields.forEach((value, field) => collect[field](at, value));
    if (!ROW_KINDS.includes(fields[0])) return;
    rows++;
    for (const { places, next } of published) places[at] = next() + 1;
    const step = nextTime();
    if (step) times[at] = time += step % 2 ? (step - 1) / 2 : -step / 2;
  }

  await ledgerpressInSlices(index.lines, read, (at) => (onProgress((1 + at / index.lines) / 2), true));
  if (rows !== index.rows || starts[index.lines] !== bytes.length) throw mismatch();

  const [utf8, windows1252] = [new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }), new TextDecoder("windows-1252")];
  function text(at) {
    try {
      return utf8.decode(raw(at));
    } catch {
      return windows1252.decode(raw(at));
    }
  }

  /* The grammar gives a row's three names, so any other field is asked for in the place of the first. */
  function reader(field) {
    const fields = { ...index.rules.fields, goal: index.rules.fields[field] ?? field };
    const read = ledgerpressLines({ ...index.rules, aliases: {}, fields }, { asOutput: true });
    return (at) => read(raw(at))[1] ?? "";
  }
  const [output, url] = ["why", "url"].map(reader);
  const value = (field, at) => columns.get(field)?.values[columns.get(field).places[at]] ?? "";

  /* Lines are counted from 0 here. */
  return { index, columns, times, raw, text, output, url, value, ROW_KINDS };
}
