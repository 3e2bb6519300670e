// An origin's session storage and IndexedDB, in the form that Playwright's storage state has.
const MAX_STORED = 1_000_000; // Characters.
const MAX_STORED_PIECES = 100_000; // Strings, brackets and commas: the tunnel limits them, and their depth.
const MAX_STORED_DEPTH = 20;
const MAX_RECORDS = 10_000;
const ARRAYS = {
  i8: Int8Array, ui8: Uint8Array, ui8c: Uint8ClampedArray, i16: Int16Array, ui16: Uint16Array, i32: Int32Array,
  ui32: Uint32Array, f32: Float32Array, f64: Float64Array, bi64: BigInt64Array, bui64: BigUint64Array,
};
const answerTo = (request) => new Promise((done, fail) => {
  request.onsuccess = () => done(request.result);
  request.onerror = () => fail(request.error);
});

// Throws at what cannot be written down, such as a CryptoKey or a Blob.
function encodeStored(value, depth = 0) {
  const base64 = (buffer, ...range) => btoa(Array.from(new Uint8Array(buffer, ...range), (byte) => String.fromCharCode(byte)).join(""));
  if (depth > MAX_STORED_DEPTH) throw new RangeError();
  if (value == null || (typeof value === "number" && !isFinite(value))) return { v: String(value) };
  if (typeof value === "bigint") return { bi: String(value) };
  if (typeof value !== "object") return value;
  if (value instanceof Date) return { d: value.toISOString() };
  if (value instanceof ArrayBuffer) return { ab: { b: base64(value) } };
  const k = Object.keys(ARRAYS).find((kind) => value instanceof ARRAYS[kind]);
  if (k) return { ta: { b: base64(value.buffer, value.byteOffset, value.byteLength), k } };
  if (Array.isArray(value)) return { a: Array.from(value, (one) => encodeStored(one, depth + 2)) };
  if (Object.getPrototypeOf(value) !== Object.prototype) throw new TypeError();
  return { o: Object.entries(value).map(([k, v]) => ({ k, v: encodeStored(v, depth + 3) })) };
}

function decodeStored(value, known = new Map()) {
  const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer;
  if (typeof value !== "object" || !value) return value;
  if ("ref" in value) return known.get(value.ref);
  if ("v" in value) return value.v === "undefined" ? undefined : value.v === "null" ? null : +value.v;
  if ("bi" in value) return BigInt(value.bi);
  if ("d" in value) return new Date(value.d);
  if ("r" in value) return new RegExp(value.r.p, value.r.f);
  if ("ab" in value) return bytes(value.ab.b);
  if ("ta" in value) return new ARRAYS[value.ta.k](bytes(value.ta.b));
  const made = value.a ? [] : {};
  known.set(value.id, made);
  for (const one of value.a ?? []) made.push(decodeStored(one, known));
  for (const { k, v } of value.a ? [] : value.o) made[k] = decodeStored(v, known);
  return made;
}

const keyPathOf = ({ keyPath }) => (keyPath === null ? {} : Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath });

// A store's layout, and apart from it the records that can be written down.
async function readStore(store) {
  const indexes = [...store.indexNames].map((name) => store.index(name))
    .map((index) => ({ name: index.name, ...keyPathOf(index), multiEntry: index.multiEntry, unique: index.unique }));
  const [keys, values] = await Promise.all([store.getAllKeys(null, MAX_RECORDS + 1), store.getAll(null, MAX_RECORDS + 1)].map(answerTo));
  const records = values.slice(0, MAX_RECORDS).flatMap((value, at) => {
    try {
      return [{ ...(store.keyPath === null && { keyEncoded: encodeStored(keys[at]) }), valueEncoded: encodeStored(value) }];
    } catch {
      return [];
    }
  });
  const layout = { name: store.name, autoIncrement: store.autoIncrement, ...keyPathOf(store), indexes, records: [] };
  return { layout, records, whole: records.length === values.length };
}

// `unkept` names what was left out.
ops.readStorage = async ({ origin }) => {
  if (self.origin !== origin) return {};
  const kept = { sessionStorage: [], indexedDB: [] }, parts = [];
  const session = Object.keys(sessionStorage).map((name) => ({ name, value: sessionStorage.getItem(name) }));
  parts.push({ name: "session storage", records: session, into: kept.sessionStorage, whole: true });
  for (const { name } of await indexedDB.databases()) {
    const database = await answerTo(indexedDB.open(name)), stores = [];
    for (const store of database.objectStoreNames) {
      const { layout, ...read } = await readStore(database.transaction(store).objectStore(store));
      stores.push(layout);
      parts.push({ name: `IndexedDB ${name}/${store}`, into: layout.records, ...read });
    }
    kept.indexedDB.push({ name, version: database.version, stores });
    database.close();
  }
  // The smallest first: a sign-in is small, and what is large is most often a cache.
  let size = 0, pieces = 0;
  for (const part of parts) part.json = JSON.stringify(part.records);
  for (const part of parts.toSorted((a, b) => a.json.length - b.json.length)) {
    size += part.json.length;
    pieces += part.json.match(/"(?:[^"\\]+|\\.)*"|[[\]{},]/g).length;
    if (size > MAX_STORED || pieces > MAX_STORED_PIECES) part.whole = false;
    else for (const record of part.records) part.into.push(record);
  }
  return { kept, unkept: parts.filter((part) => !part.whole).map((part) => part.name) };
};

async function writeDatabase({ name, version, stores }) {
  indexedDB.deleteDatabase(name); // The page may have made it again already.
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const { name, autoIncrement, keyPath, keyPathArray, indexes, records } of stores) {
      const store = opening.result.createObjectStore(name, { autoIncrement, keyPath: keyPathArray ?? keyPath });
      for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath, index);
      for (const record of records) store.put(record.value ?? decodeStored(record.valueEncoded), record.key ?? decodeStored(record.keyEncoded));
    }
  };
  (await answerTo(opening)).close();
}

// `saved` is JSON, which DevTools carries faster than its values.
ops.writeStorage = async ({ origin, saved }) => {
  if (self.origin !== origin) return { whole: false };
  const { localStorage: local = [], sessionStorage: session = [], indexedDB: databases = [] } = JSON.parse(saved);
  try {
    for (const { name, value } of local) localStorage.setItem(name, value);
    for (const { name, value } of session) sessionStorage.setItem(name, value);
    return { whole: await Promise.race([Promise.all(databases.map(writeDatabase)).then(() => true), tick(10_000).then(() => false)]) };
  } catch {
    return { whole: false };
  }
};
