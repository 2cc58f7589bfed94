// Where decisions are saved. A store has:
//   load()          a promise of all decisions, as [id, decision]
//   save(changes)   takes [id, decision or null]
//   settled()       a promise that every change so far has been tried
//   watch(reload)   calls `reload` when another tab may have changed something

/** For the one-file report. Each decision has a key of its own, so two tabs never overwrite each other. */
class BrowserStore {
  #prefix;
  #unsaved = new Map();

  constructor(fingerprint) {
    this.#prefix = `seensaid:${fingerprint}:`;
  }

  async load() {
    const stored = (ifAllowed(() => Object.entries(localStorage)) ?? [])
      .filter(([key]) => key.startsWith(this.#prefix))
      .map(([key, text]) => [key.slice(this.#prefix.length), JSON.parse(text)]);
    return [...stored, ...this.#unsaved];
  }

  save(changes) {
    for (const [id, decision] of changes) this.#unsaved.set(id, decision);
    try {
      for (const [id, decision] of this.#unsaved) {
        if (decision) localStorage.setItem(this.#prefix + id, JSON.stringify(decision));
        else localStorage.removeItem(this.#prefix + id);
        this.#unsaved.delete(id);
      }
      warnUnsaved();
    } catch {
      warnUnsaved("This browser is not saving your decisions. Export them before you leave the page.");
    }
  }

  async settled() {}

  watch(reload) {
    let timer; // an import in another tab fires an event for each decision
    addEventListener("storage", () => {
      clearTimeout(timer);
      timer = setTimeout(reload, 50);
    });
  }
}

/** For `seensaid review`. Requests go one at a time, and a change is sent again until it is on disk. */
class ServerStore {
  static #RETRY_MS = 2000;
  #server;
  #unsaved;
  #queue = Promise.resolve();
  #retry;

  constructor(server, fingerprint) {
    this.#server = server;
    this.#unsaved = new Map(keepAcrossReload(`seensaid-unsaved:${fingerprint}`, () => [...this.#unsaved]));
    this.save([]);
  }

  load() {
    return this.#enqueue(async () => {
      const entries = await this.#server.ask("decisions");
      return [...entries.map(({ id, ...decision }) => [id, decision]), ...this.#unsaved];
    });
  }

  save(changes) {
    for (const [id, decision] of changes) this.#unsaved.set(id, decision);
    if (this.#unsaved.size) byId("saved").textContent = "saving…";
    this.#enqueue(() => this.#send());
  }

  settled() {
    return this.#queue;
  }

  watch(reload) {
    addEventListener("focus", reload);
  }

  async #send() {
    const sent = [...this.#unsaved];
    try {
      if (sent.length) await this.#server.ask("save", sent);
    } catch (error) {
      warnUnsaved(`Your latest decisions are not saved yet. ${error.message} Keep this page open, or export them.`);
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => this.save([]), ServerStore.#RETRY_MS);
      return;
    }
    for (const [id, decision] of sent) if (this.#unsaved.get(id) === decision) this.#unsaved.delete(id);
    if (!this.#unsaved.size) byId("saved").textContent = "saved";
    warnUnsaved();
  }

  #enqueue(task) {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }
}

class Server {
  constructor(fingerprint) {
    this.address = `/api/${fingerprint}/`;
  }

  async ask(name, question = null) {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(question) };
    const response = await fetch(this.address + name, request).catch(() => {
      throw new Error("The server does not answer: run seensaid review again.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}
