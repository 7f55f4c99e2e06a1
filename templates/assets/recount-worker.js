/* Hashing and counting the raw file. A worker runs these functions' source, beside ledgerpressLines. */

/* SHA-256 (FIPS 180-4) of a stream. The browser's own needs the whole file at once, and HTTPS. */
function ledgerpressSha256() {
  "use strict";
  const primes = [];
  for (let n = 2; primes.length < 64; n++) if (primes.every((prime) => n % prime)) primes.push(n);
  const fractionBits = (root) => (root % 1) * 2 ** 32;
  const constants = Int32Array.from(primes.map(Math.cbrt), fractionBits);
  const state = Int32Array.from(primes.slice(0, 8).map(Math.sqrt), fractionBits);
  const block = new Uint8Array(64);
  const view = new DataView(block.buffer);
  const w = new Int32Array(64);
  const turn = (x, bits) => (x >>> bits) | (x << (32 - bits));
  let size = 0;

  function compress() {
    for (let i = 0; i < 16; i++) w[i] = view.getInt32(4 * i);
    for (let i = 16; i < 64; i++) {
      const x = w[i - 15], y = w[i - 2];
      w[i] = w[i - 16] + (turn(x, 7) ^ turn(x, 18) ^ (x >>> 3)) + w[i - 7] + (turn(y, 17) ^ turn(y, 19) ^ (y >>> 10));
    }
    let a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
    for (let i = 0; i < 64; i++) {
      const first = (h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + w[i]) | 0;
      const second = ((turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c))) | 0;
      h = g, g = f, f = e, e = (d + first) | 0, d = c, c = b, b = a, a = (first + second) | 0;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e, state[5] += f, state[6] += g, state[7] += h;
  }

  let filled = 0;
  function add(bytes) {
    size += bytes.length;
    for (let i = 0; i < bytes.length; i++) {
      block[filled++] = bytes[i];
      if (filled === 64) compress(), (filled = 0);
    }
  }

  function finish() {
    const bytes = size;
    const padding = new Uint8Array(((119 - filled) % 64) + 9);
    padding[0] = 0x80;
    new DataView(padding.buffer).setBigUint64(padding.length - 8, BigInt(bytes) * 8n);
    add(padding);
    return { bytes, sha256: Array.from(state, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("") };
  }

  return { add, finish };
}

/* Counts the first `lines` lines of a stream. Figures are laid out as in figures.json, with goals in a Map. */
async function ledgerpressCount(stream, { lines, rules }, onProgress) {
  const LF = Uint8Array.of(10);
  const classify = ledgerpressLines(rules);
  const hash = ledgerpressSha256();
  const newTally = () => ({ rows: 0, passed: 0, failed: 0, untested: 0 });
  const ledger = { lines: 0, blank: 0, unreadable: 0, other: 0 };
  const [totals, goals, tasks, agents] = [newTally(), new Map(), new Map(), new Set()];

  function count(pieces) {
    let line = pieces[0];
    if (pieces.length > 1) {
      line = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
      pieces.reduce((at, piece) => (line.set(piece, at), at + piece.length), 0);
    }
    while (line.at(-1) === 13) line = line.subarray(0, -1);
    hash.add(line), hash.add(LF), ledger.lines++;
    const [kind, goal, task, agent] = classify(line);
    if (goal === undefined) return ledger[kind]++;
    if (!goals.has(goal)) goals.set(goal, newTally()), tasks.set(goal, new Set());
    for (const tally of [totals, goals.get(goal)]) tally.rows++, tally[kind]++;
    tasks.get(goal).add(task), agents.add(agent);
  }

  const reader = stream.getReader();
  let [pieces, goesOn] = [[], false];
  while (!goesOn) {
    const { value: chunk, done } = await reader.read();
    if (done) break;
    let start = 0;
    for (let end; ledger.lines < lines && (end = chunk.indexOf(10, start)) >= 0; start = end + 1) {
      count([...pieces, chunk.subarray(start, end)]);
      pieces = [];
    }
    if (start < chunk.length) ledger.lines < lines ? pieces.push(chunk.subarray(start)) : (goesOn = true);
    onProgress(ledger.lines);
  }
  if (pieces.length) count(pieces);

  const [rest, least] = [newTally(), rules.thresholds.never_fails_rows];
  Object.assign(totals, { goals: goals.size, tasks: 0, agents: agents.size });
  rest.suspects = 0;
  for (const [goal, tally] of goals) {
    totals.tasks += tasks.get(goal).size;
    if (tally.passed >= least && !tally.failed) rest.suspects++;
    else for (const key in tally) rest[key] += tally[key];
  }
  return { ledger: { ...ledger, ...hash.finish() }, totals, without_suspects: rest, goals, goesOn };
}

/* The worker's part. `source` is a URL or a File. */
async function ledgerpressWork({ data: { source, isElsewhere, ...published } }) {
  const options = { cache: "no-cache", ...(isElsewhere && { credentials: "omit", referrerPolicy: "no-referrer" }) };
  // A browser does not tell a script why a request to another host failed.
  const explain = (error) => {
    throw isElsewhere ? new Error("the raw file's host cannot be reached, or does not let other sites read it (CORS)") : error;
  };
  try {
    const response = source instanceof Blob ? new Response(source) : await fetch(source, options).catch(explain);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    postMessage({ counted: await ledgerpressCount(response.body, published, (lines) => postMessage({ lines })) });
  } catch (error) {
    postMessage({ error: error.message });
  }
}
