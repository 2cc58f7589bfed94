/**
 * A reviewer's decisions by pair id: {action: "keep" | "drop", caption?, accepted?}.
 * `accepted` names the suggestions that made `caption`; without it, the caption was typed.
 * Each is stored at once under a key of its own, so that two tabs never overwrite each other's work.
 */
class Decisions {
  #byId = new Map();
  #prefix;

  constructor(dataset, version, onChange, onUnsaved) {
    Object.assign(this, { dataset, version, onChange, onUnsaved });
    this.#prefix = `seensaid:${dataset.fingerprint}:`;
    this.#withStorage((storage) => Object.keys(storage).forEach((key) => this.#load(key, storage.getItem(key))));
    addEventListener("storage", ({ key, newValue }) => {
      if (this.#load(key, newValue)) onChange(key.slice(this.#prefix.length));
    });
  }

  get size() {
    return this.#byId.size;
  }

  get(id) {
    return this.#byId.get(id);
  }

  /** With no decision, the pair is undecided again. */
  set(id, decision) {
    const key = this.#prefix + id;
    const text = JSON.stringify(decision);
    this.#load(key, text);
    this.#withStorage((storage) => (text ? storage.setItem(key, text) : storage.removeItem(key)));
    this.onChange(id);
  }

  toFile() {
    const decisions = [...this.#byId.keys()].sort().map((id) => {
      const { action, caption } = this.get(id);
      return { id, action, caption: action === "keep" ? caption?.toWellFormed() : undefined };
    });
    return JSON.stringify({ version: this.version, dataset: this.dataset, decisions }, null, 1) + "\n";
  }

  addFile(text) {
    const { version, dataset, decisions } = JSON.parse(text);
    const isDecision = ({ id, action, caption }) =>
      typeof id === "string" && ["keep", "drop"].includes(action) && typeof (caption ?? "") === "string";
    if (version !== this.version || !Array.isArray(decisions) || !decisions.every(isDecision)) {
      throw new Error(`it is not a decisions file of version ${this.version}`);
    }
    if (dataset?.fingerprint !== this.dataset.fingerprint) throw new Error("it is about another dataset");
    for (const { id, action, caption } of decisions) this.set(id, { action, caption: caption ?? undefined });
  }

  #load(key, text) {
    if (!key?.startsWith(this.#prefix)) return false;
    const id = key.slice(this.#prefix.length);
    if (text) this.#byId.set(id, JSON.parse(text));
    else this.#byId.delete(id);
    return true;
  }

  #withStorage(use) {
    try {
      use(localStorage);
    } catch {
      this.onUnsaved();
    }
  }
}
