const ISSUE_NAMES = {
  mismatched: "Mismatched",
  wrong_word: "Wrong word",
  unreadable_image: "Unreadable image",
  missing_image: "Missing image",
  empty_caption: "No caption",
};

// Rounded down, so that a pair just under the cut does not seem to be on it.
const percent = (share) => `${Math.floor(100 * share + 1e-9)}%`;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** One pair on the page. The dataset's text is only ever set as text, never parsed as HTML. */
class Card {
  #beforeEdit;

  constructor(pair, picture, decisions) {
    Object.assign(this, { pair, decisions });
    this.node = document.getElementById("card").content.firstElementChild.cloneNode(true);
    this.node.dataset.id = pair.id;
    this.original = this.#captionWith([]);
    this.fixes = pair.pieces.filter((piece) => piece.fixed).map((piece) => this.#fixName(piece));
    this.suggestions = [...this.fixes, ...pair.unsaid.map((word) => `+${word}`)];
    this.#showFinding(picture);
    this.#listen();
    this.update();
  }

  get decision() {
    return this.decisions.get(this.pair.id);
  }

  get caption() {
    return this.decision?.caption ?? this.original;
  }

  get searchText() {
    return [this.pair.id, this.pair.image, this.original, this.caption, ...this.pair.unsaid].join("\n").toLowerCase();
  }

  keep() {
    this.#decide({ ...this.decision, action: "keep" });
  }

  drop() {
    this.#decide({ ...this.decision, action: "drop" });
  }

  undo() {
    this.#decide(undefined);
  }

  edit() {
    this.#beforeEdit = this.decision;
    const editor = this.#part("textarea");
    Object.assign(editor, { value: this.caption, hidden: false });
    editor.focus();
  }

  acceptFixes() {
    if (this.fixes.length) this.#accept([...new Set([...this.#accepted, ...this.fixes])]);
  }

  toggleSuggestion(number) {
    const name = this.suggestions[number];
    const others = this.#accepted.filter((accepted) => accepted !== name);
    if (name) this.#accept(this.#accepted.includes(name) ? others : [...others, name]);
  }

  update() {
    const action = this.decision?.action;
    const dropped = this.pair.issues.some((issue) => issue !== "wrong_word");
    this.node.dataset.decision = action ?? "undecided";
    this.#part(".outcome").textContent = action ? "" : `clean ${dropped ? "drops" : "keeps"} it`;
    this.#part(".rewritten").textContent = this.caption;
    this.#part(".rewritten").hidden = this.caption === this.original || !this.#part("textarea").hidden;
    for (const name of ["keep", "drop"]) this.#part(`[data-action=${name}]`).ariaPressed = action === name;
    this.node.querySelectorAll(".chip").forEach((chip, number) => {
      chip.ariaPressed = this.#accepted.includes(this.suggestions[number]);
      chip.disabled = this.#wasTyped;
    });
  }

  get #accepted() {
    return this.decision?.accepted ?? [];
  }

  get #wasTyped() {
    return this.decision?.caption !== undefined && !this.decision.accepted;
  }

  #accept(accepted) {
    if (this.#wasTyped) return; // a suggestion is built on the original, and would erase the typing
    this.#decide(accepted.length ? { action: "keep", caption: this.#captionWith(accepted), accepted } : undefined);
  }

  #captionWith(accepted) {
    const { pieces, unsaid, frame } = this.pair;
    const isFixed = (piece) => accepted.length && piece.fixed && accepted.includes(this.#fixName(piece));
    const text = pieces.map((piece) => (isFixed(piece) ? piece.fixed : piece.lead + (piece.word ?? ""))).join("");
    const added = unsaid.filter((word) => accepted.includes(`+${word}`));
    return added.length ? text.trimEnd() + frame[0] + added.join(", ") + frame[1] : text;
  }

  #fixName(piece) {
    return `${this.pair.pieces.indexOf(piece)}:${piece.instead}`;
  }

  #decide(decision) {
    this.decisions.set(this.pair.id, decision);
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  #showFinding({ thumbnail, fault }) {
    const { id, image, match, issues, pieces, unsaid } = this.pair;
    if (thumbnail) Object.assign(this.#part("img"), { src: thumbnail, alt: image });
    else this.#part("figcaption").textContent = fault;
    this.#part(thumbnail ? "figcaption" : "img").remove();
    const badge = (issue) => element("span", { className: `badge ${issue}`, textContent: ISSUE_NAMES[issue] });
    this.#part(".badges").prepend(...issues.map(badge));
    this.#part(".match").textContent = match === null ? "not scored" : `match ${percent(match)}`;
    Object.assign(this.#part(".name"), { textContent: `${id} · ${image}`, title: image });
    for (const { lead, word, reliability } of pieces) {
      const mark = word ? element("mark", { textContent: word, title: `reliability ${percent(reliability)}` }) : "";
      this.#part(".caption").append(lead, mark);
    }
    const labels = [
      ...pieces.filter((piece) => piece.fixed).map(({ word, instead }) => ["wrong_word", `${word} → ${instead}`]),
      ...unsaid.map((word) => ["unsaid", `+ ${word}`]),
    ];
    const chip = ([kind, textContent], value) => element("button", { className: `chip ${kind}`, textContent, value });
    this.#part(".suggestions").append(...labels.map(chip));
  }

  #listen() {
    for (const button of this.node.querySelectorAll("button")) {
      // Moving the focus closes an editor, which would pull the button from under the pointer mid-click.
      button.onmousedown = (event) => event.preventDefault();
      button.onclick = () => {
        this.node.focus({ preventScroll: true });
        if (button.dataset.action) this[button.dataset.action]();
        else this.toggleSuggestion(Number(button.value));
      };
    }
    const editor = this.#part("textarea");
    editor.oninput = () =>
      this.#decide({ action: "keep", caption: editor.value === this.original ? undefined : editor.value });
    editor.onkeydown = (event) => {
      if (event.isComposing || event.shiftKey || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") this.#decide(this.#beforeEdit);
      this.node.focus();
    };
    editor.onblur = () => {
      editor.hidden = true;
      this.update();
    };
  }
}
