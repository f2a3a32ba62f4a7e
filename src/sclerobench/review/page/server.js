// Requests to the server, and the saving of every edit.

const RETRY_MS = 2000;
const LONGEST_SAVE_MS = 15000;
const CONFLICT = 409;
const KEPT_PHOTOGRAPHS = 4;

async function request(path, method = "GET", value = undefined) {
  let response;
  try {
    const signal = method === "PUT" ? AbortSignal.timeout(LONGEST_SAVE_MS) : null;
    response = await fetch(path, { method, body: JSON.stringify(value), signal });
  } catch {
    throw new Error("`bench review` does not answer. Start it again, and open its new link.");
  }
  if (!response.ok)
    throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

export const ask = async (...what) => (await request(...what)).json();

const photographs = new Map();

/** Decoded, and remembered, so that the next one can be fetched while this one is read. */
export function photograph(key) {
  const bitmap = photographs.get(key) ?? decoded(key);
  photographs.delete(key);
  photographs.set(key, bitmap);
  if (photographs.size > KEPT_PHOTOGRAPHS) photographs.delete(photographs.keys().next().value);
  bitmap.catch(() => photographs.delete(key));
  return bitmap;
}

async function decoded(key) {
  const blob = await (await request(`images/${key}/photograph`)).blob();
  return createImageBitmap(blob).catch(() => {
    throw new Error("The image is damaged, or too large for this browser.");
  });
}

/** The browser's own storage. A private window may have none, and the page works without it. */
export const kept = {
  get(name) {
    try {
      return JSON.parse(localStorage.getItem(name));
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      if (value === null) localStorage.removeItem(name);
      else localStorage.setItem(name, JSON.stringify(value));
    } catch {
      // A failed save is still shown.
    }
  },
};

/** Saves one image's edits in order. The browser keeps the last until the server has it. */
export class Saver {
  failure = null;
  #waiting = null;
  #sending = null;
  #retry;

  constructor(desk, key, revision, { onChange, onConflict }) {
    Object.assign(this, { key, revision, onChange, onConflict, name: Saver.#name(desk, key) });
  }

  static #name = (desk, key) => `${desk} ${key}`;

  /** The { marking, revision } that never reached the server, or null. */
  static unsaved = (desk, key) => kept.get(Saver.#name(desk, key));

  get isSaved() {
    return this.#waiting === null;
  }

  save(marking) {
    this.#waiting = marking;
    this.#keep();
    this.flush();
  }

  /** Resolves to whether everything is saved. */
  async flush() {
    clearTimeout(this.#retry);
    this.#sending ??= this.#send().finally(() => (this.#sending = null));
    await this.#sending;
    return this.isSaved;
  }

  #keep() {
    kept.set(this.name, this.#waiting && { marking: this.#waiting, revision: this.revision });
    this.onChange();
  }

  async #send() {
    while (this.#waiting) {
      const marking = this.#waiting;
      try {
        await this.#put(marking);
      } catch (error) {
        this.failure = error.message;
        this.#retry = setTimeout(() => this.flush(), RETRY_MS);
        return this.onChange();
      }
      this.failure = null;
      this.#keep();
    }
  }

  async #put(marking) {
    const path = `images/${this.key}`;
    try {
      this.revision = (await ask(path, "PUT", { marking, revision: this.revision })).revision;
      if (this.#waiting === marking) this.#waiting = null;
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      const theirs = await ask(path);
      this.revision = theirs.revision;
      this.#waiting = null;
      this.onConflict(theirs.marking);
    }
  }
}
