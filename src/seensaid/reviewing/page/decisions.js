// The one model of a decision. It is null for an undecided pair, and otherwise never changed, only replaced:
//   action     "keep" or "drop"
//   caption    the changed caption, if any. A dropped pair holds on to it, in case it is kept after all.
//   unedited   with a caption: the action to go back to if the changes are withdrawn
// Which suggestions are accepted is not stored: it is read off the caption.

function withAction(decision, action) {
  return decision?.caption === undefined ? { action } : { action, caption: decision.caption, unedited: action };
}

/** Changing a caption keeps the pair, for as long as the caption differs from the original. */
function withCaption(decision, caption, original) {
  const unedited = decision?.caption === undefined ? decision?.action : decision.unedited;
  if (caption !== original) return { action: "keep", caption, unedited };
  return unedited ? { action: unedited } : null;
}

const isSame = (a, b) => a?.action === b?.action && a?.caption === b?.caption && a?.unedited === b?.unedited;

/**
 * All decisions by pair id, and their history. Fires "change" after each change.
 * A step of the history is {label, view, edit, changes: [{id, before, after}]}.
 */
class Decisions extends EventTarget {
  static #STEPS_ACROSS_RELOAD = 200;
  #byId = new Map();
  #store;
  #view;
  #done;
  #undone;

  constructor(store, view, fingerprint) {
    super();
    this.#store = store;
    this.#view = view;
    const latest = () => [this.#done, this.#undone].map((steps) => steps.slice(-Decisions.#STEPS_ACROSS_RELOAD));
    [this.#done, this.#undone] = keepAcrossReload(`seensaid-history:${fingerprint}`, latest) ?? [[], []];
    store.watch(() => this.load());
  }

  async load() {
    const loaded = await this.#store.load();
    this.#byId.clear();
    this.#set(loaded);
  }

  get size() {
    return this.#byId.size;
  }

  get nextUndo() {
    return this.#done.at(-1);
  }

  get nextRedo() {
    return this.#undone.at(-1);
  }

  get(id) {
    return this.#byId.get(id) ?? null;
  }

  entries() {
    return [...this.#byId];
  }

  /** One step of [id, decision]. Calls with the same `edit`, one for each key typed, make one step together. */
  decide(label, decisions, edit) {
    const amended = edit && this.nextUndo?.edit === edit ? this.#done.pop() : null;
    const earlier = new Map(amended?.changes.map(({ id, before }) => [id, before]));
    const changes = decisions
      .map(([id, after]) => ({ id, before: earlier.has(id) ? earlier.get(id) : this.get(id), after }))
      .filter(({ before, after }) => !isSame(before, after));
    if (changes.length) {
      this.#done.push({ label, view: this.#view.query, edit, changes });
      this.#undone = [];
    }
    notify("");
    this.#write(decisions);
  }

  /** Returns the step that was undone, if there was one. */
  undo() {
    return this.#travel(this.#done, this.#undone, "before");
  }

  redo() {
    return this.#travel(this.#undone, this.#done, "after");
  }

  #travel(from, to, side) {
    const step = from.pop();
    if (!step) return null;
    to.push(step);
    this.#write(step.changes.map((change) => [change.id, change[side]]));
    return step;
  }

  #write(decisions) {
    this.#store.save(decisions);
    this.#set(decisions);
  }

  #set(decisions) {
    for (const [id, decision] of decisions) {
      if (decision) this.#byId.set(id, decision);
      else this.#byId.delete(id);
    }
    this.dispatchEvent(new Event("change"));
  }
}
