/** A pair, with its findings, its suggestions and an editor. */
class PairCard extends Card {
  #suggestions;
  #group;
  #edit = null; // while the editor is open: {key, before, latest}

  /** `group` is that of its duplicates, if it is known. */
  constructor(pair, parts, { group, template = "pair-card" } = {}) {
    super(template, pair, parts);
    this.#suggestions = new Suggestions(pair);
    this.#group = group;
    this.node.classList.toggle("long", pair.is_long);
    this.node.append(fromTemplate("pair-text"));
    this.part(".text").append(this.part(".actions"));
    this.part("textarea").maxLength = parts.data.captionLimit;
    this.#drawPair();
    this.#listenToEditor();
  }

  get decision() {
    return this.state.decision(this.id);
  }

  get caption() {
    return this.decision?.caption ?? this.pair.caption;
  }

  keep() {
    this.#decide("Keep", withAction(this.decision, "keep"));
  }

  drop() {
    this.#decide("Drop", withAction(this.decision, "drop"));
  }

  clear() {
    this.#decide("Clear", null);
  }

  edit() {
    this.#startEdit();
    this.part("textarea").hidden = false;
    this.part("textarea").focus();
  }

  acceptWordFixes() {
    const fixes = this.#suggestions.list.flatMap(({ isWordFix }, number) => (isWordFix ? [number] : []));
    if (fixes.length) this.#changeAccepted((accepted) => [...accepted, ...fixes]);
  }

  /** Accepts or withdraws one suggestion. */
  choose(number) {
    if (number >= this.#suggestions.list.length) return;
    this.#changeAccepted((accepted) =>
      accepted.includes(number) ? accepted.filter((other) => other !== number) : [...accepted, number],
    );
  }

  update() {
    const { caption, pair } = this;
    if (this.#edit && !isSame(this.#edit.latest, this.decision)) this.#startEdit(); // another window changed it
    this.part(".rewritten").hidden = caption === pair.caption;
    const isDropped = this.decision?.action === "drop";
    this.part(".heading").textContent = `${isDropped ? "If you keep it, clean" : "clean"} will write`;
    this.part(".diff").replaceChildren(...(caption === pair.caption ? [] : diffNodes(pair.caption, caption)));
    const accepted = this.#suggestions.acceptedIn(caption);
    this.node.querySelectorAll(".chip").forEach((chip, number) => {
      chip.ariaPressed = accepted?.includes(number) ?? false;
      chip.disabled = !accepted;
      chip.title = accepted ? "" : "A suggestion would erase your typing. Clear the pair to use one.";
    });
    this.drawOutcome();
  }

  drawOutcome() {
    const { decision, pair } = this;
    this.node.dataset.decision = decision?.action ?? "undecided";
    for (const action of ["keep", "drop"]) this.part(`[data-action=${action}]`).ariaPressed = decision?.action === action;
    const staying = this.#group && this.rule.staying(this.#group.members);
    const stays = staying ? staying.some(({ id }) => id === this.id) : !this.rule.drops(pair);
    this.part(".outcome").textContent = decision ? "" : stays ? "clean keeps it" : "clean drops it";
    if (!pair.duplicate_of) return;
    const outcome = !staying ? "" : staying.some(({ copy }) => copy === 0) ? ", which stays" : ", which is dropped";
    this.part("figure + figure figcaption").textContent = `Pair ${pair.duplicate_of.id}${outcome}`;
  }

  #decide(verb, decision) {
    if (this.#edit) this.#edit.latest = decision;
    this.state.decide(`${verb} on pair ${this.id}`, [[this.id, decision]], this.#edit?.key);
  }

  #changeAccepted(change) {
    const accepted = this.#suggestions.acceptedIn(this.caption);
    if (!accepted) return notify("A suggestion would erase your typing. Press c to clear the pair first.");
    const caption = this.#suggestions.apply(change(accepted));
    if (!caption.trim()) return notify("Nothing would be left of the caption. Press x to drop the pair.");
    if (caption.length > this.part("textarea").maxLength) return notify("The caption would be too long.");
    this.#decide("the suggestion", withCaption(this.decision, caption, this.pair.caption));
  }

  #drawPair() {
    const { id, image, language, assessment, badges, phrases, sentences, duplicate_of: twin } = this.pair;
    this.addFigure(this.pair);
    if (twin) {
      this.addFigure(twin);
      if (twin.caption) this.part(".twin").append("Its copy says: ", element("bdi", {}, twin.caption));
    }
    this.part(".badges").prepend(
      ...badges.map(({ text, tone }) => element("span", { className: `badge ${tone}` }, text)),
    );
    this.part(".match").textContent = assessment.match === null ? "match not judged" : `match ${percent(assessment.match)}`;
    Object.assign(this.part(".name"), { textContent: `${id} · ${image}`, title: image });
    Object.assign(this.part(".language"), { textContent: language ?? "", hidden: !language });
    if (language) this.part(".caption").lang = language;
    this.part(".caption").append(...markedCaption(this.pair));
    if (![...phrases, ...sentences].some(({ state }) => state !== "unchecked")) {
      this.part(".legend").textContent = this.pair.caption ? "No single claim of this caption was checked." : "";
    }
    for (const [value, { label, tone }] of this.#suggestions.list.entries()) {
      const chip = element("button", { className: `chip ${tone}`, value }, label);
      chip.dataset.action = "choose";
      this.part(".suggestions").append(chip);
    }
  }

  #startEdit() {
    this.#edit = { key: Math.random(), before: this.decision, latest: this.decision };
    this.part("textarea").value = this.caption;
  }

  #listenToEditor() {
    const editor = this.part("textarea");
    // Each key is saved. An empty editor counts as no edit, so that `clean` never writes an empty caption.
    editor.oninput = () => {
      const [{ before }, caption] = [this.#edit, editor.value.toWellFormed()];
      this.#decide("the edit", caption.trim() ? withCaption(before, caption, this.pair.caption) : before);
    };
    editor.onkeydown = (event) => {
      if (event.isComposing || event.shiftKey || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") this.#decide("the edit", this.#edit.before);
      this.node.focus();
    };
    editor.onblur = () => {
      if (document.activeElement === editor) return; // the window lost the focus, and will give it back
      if (!editor.value.trim() && this.caption.trim()) {
        notify("A caption cannot be empty, so it is as it was. Press x to drop the pair.");
      }
      this.#edit = null;
      editor.hidden = true;
    };
  }
}
