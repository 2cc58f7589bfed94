/** The page of cards that the view asks for, with the focus and the bar beneath it. */
class CardList {
  static #THUMBNAILS_AT_ONCE = 12;
  #pairs;
  #decisions;
  #view;
  #pageSize;
  #cards = [];
  #results = { total: 0, before: 0, start: 0, end: 0 };
  #requests = 0;
  #enlarged = null;

  constructor(pairs, decisions, view, pageSize) {
    this.#pairs = pairs;
    this.#decisions = decisions;
    this.#view = view;
    this.#pageSize = pageSize;
    /** Settles when the latest page has been drawn. */
    this.shown = Promise.resolve();
    decisions.addEventListener("change", () => this.update());
    byId("cards").addEventListener("enlarge", () => this.toggleEnlarged());
    byId("previous").onclick = () => this.turnPage(-1);
    byId("next").onclick = () => this.turnPage(1);
    byId("undo").onclick = () => this.undo();
    byId("redo").onclick = () => this.redo();
    byId("jump").onchange = ({ target }) => this.#open(0, Math.trunc(target.valueAsNumber || 1) - 1);
    for (const button of all("[data-all]")) button.onclick = () => this.#decideAll(button.dataset.all);
  }

  /** The card with the focus. There is none while a page loads, so a key never decides a pair unseen. */
  get current() {
    return this.#isLoading ? undefined : this.#cards.find((card) => card.node.contains(document.activeElement));
  }

  /** Draws the view's page again. `skip` moves on from its start by that many pairs. */
  show(skip = 0) {
    byId("cards").ariaBusy = true;
    this.shown = this.#load(++this.#requests, skip);
    return this.shown;
  }

  update() {
    for (const card of this.#cards) card.update();
    const undecided = this.#undecided.length;
    for (const button of all("[data-all]")) {
      button.disabled = !undecided;
      button.querySelector("span").textContent = undecided;
    }
    for (const [name, step] of [
      ["undo", this.#decisions.nextUndo],
      ["redo", this.#decisions.nextRedo],
    ]) {
      Object.assign(byId(name), { disabled: !step, title: step ? `${byId(name).textContent} ${step.label}` : "" });
    }
  }

  /** Returns whether the pair is on this page. */
  focus(id, options) {
    const card = this.#cards.find(({ pair }) => pair.id === id);
    if (!card) return false;
    if (this.#enlarged) this.#enlarge(card);
    card.node.focus({ preventScroll: true });
    if (!options?.preventScroll) card.node.scrollIntoView({ block: "nearest" });
    return true;
  }

  /** To the next or previous pair, on another page if need be. With no focus, to the first pair in sight. */
  async move(step) {
    if (this.#isLoading) return;
    const place = this.#cards.indexOf(this.current);
    const navBottom = Math.max(document.querySelector("nav").getBoundingClientRect().bottom, 0);
    const inSight = ({ node }) => node.getBoundingClientRect().bottom > navBottom + 100;
    const card = place < 0 ? this.#cards.find(inSight) : this.#cards[place + step];
    if (card) return this.focus(card.pair.id);
    const from = this.current?.pair.id;
    if (!(await this.turnPage(step))) return;
    // Near the start, the page before overlaps this one.
    const again = this.#cards.findIndex(({ pair }) => pair.id === from);
    this.focus(this.#cards.at(step > 0 ? 0 : Math.max(again, 0) - 1)?.pair.id);
  }

  /** Resolves to whether there was such a page. */
  async turnPage(step) {
    if (this.#isLoading || byId(step > 0 ? "next" : "previous").disabled) return false;
    await (step > 0 ? this.#open(this.#results.end, 0) : this.#open(this.#results.start, -this.#pageSize));
    return true;
  }

  toggleEnlarged() {
    const card = this.current;
    this.#enlarge(card === this.#enlarged ? null : card);
    card?.node.scrollIntoView({ block: "nearest" });
  }

  shrink() {
    if (this.#enlarged) this.#enlarge(null);
  }

  undo() {
    return this.#reveal(this.#decisions.undo(), "Undid", "Nothing to undo.");
  }

  redo() {
    return this.#reveal(this.#decisions.redo(), "Redid", "Nothing to redo.");
  }

  /** Brings the first results into sight, unless they are there. On a phone, the charts fill a screen. */
  scrollToStart() {
    const headerHeight = document.querySelector("header").offsetHeight;
    const isFarBelow = byId("cards").getBoundingClientRect().top > 0.75 * innerHeight;
    if (scrollY > headerHeight || isFarBelow) scrollTo(0, headerHeight);
  }

  get #isLoading() {
    return byId("cards").ariaBusy === "true";
  }

  get #undecided() {
    return this.#cards.filter((card) => !card.decision);
  }

  async #open(start, skip) {
    this.#view.set({ start });
    await this.show(skip);
    this.scrollToStart();
  }

  async #load(request, skip) {
    const isLatest = () => request === this.#requests;
    try {
      const results = await this.#pairs.find({ ...this.#view.query, skip });
      if (!isLatest()) return;
      this.#results = results;
      this.#view.set({ start: results.before ? results.start : 0 });
      this.#cards = results.cards.map((pair) => new Card(pair, this.#decisions, this.#view));
      byId("cards").replaceChildren(...this.#cards.map((card) => card.node));
      this.#drawPosition();
      this.update();
      this.#loadThumbnails(this.#cards);
    } finally {
      if (isLatest()) byId("cards").ariaBusy = false;
    }
  }

  async #loadThumbnails(cards) {
    const size = CardList.#THUMBNAILS_AT_ONCE;
    for (let start = 0; start < cards.length && cards === this.#cards; start += size) {
      const some = cards.slice(start, start + size);
      const thumbnails = await this.#pairs.thumbnails(some.flatMap((card) => card.pictures));
      for (const card of some) card.showThumbnails(thumbnails);
    }
  }

  #drawPosition() {
    const { total, before } = this.#results;
    const last = before + this.#cards.length;
    Object.assign(byId("jump"), { value: total && before + 1, max: total, disabled: total <= this.#pageSize });
    byId("position").textContent = `to ${thousands(last)} of ${thousands(total)}`;
    byId("previous").disabled = !before;
    byId("next").disabled = last >= total;
    byId("nothing").hidden = total > 0;
    const absent = this.#pairs.absent(this.#view.query.tab);
    byId("absent").hidden = !absent;
    byId("absent").querySelector("span").textContent = thousands(absent);
  }

  #enlarge(card) {
    const originalOf = (picture) => this.#pairs.original(picture);
    this.#enlarged?.enlarge(false, originalOf);
    card?.enlarge(true, originalOf);
    this.#enlarged = card;
  }

  /** Decisions that were made one by one stay. */
  async #decideAll(action) {
    if (this.#isLoading) return;
    const changes = this.#undecided.map(({ pair }) => [pair.id, { action }]);
    const pairs = count(changes.length, "pair");
    this.#decisions.decide(`${action === "keep" ? "Keep" : "Drop"} on ${pairs}`, changes);
    notify(`${action === "keep" ? "Kept" : "Dropped"} ${pairs}. Press u to undo.`);
    if (this.#view.query.status) await this.#open(this.#results.start, 0);
  }

  /** Shows what a step changed, where it was made. */
  async #reveal(step, verb, otherwise) {
    notify(step ? `${verb} ${step.label}.` : otherwise);
    if (!step) return;
    const { id } = step.changes[0];
    if (step.changes.length === 1 && !this.#isLoading && this.focus(id)) return;
    this.#view.set(step.view);
    await this.show();
    this.focus(id);
  }
}
