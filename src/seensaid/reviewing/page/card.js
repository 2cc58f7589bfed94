/** One pair on the page. It holds no decision of its own: `update` draws whatever `decisions` has. */
class Card {
  #decisions;
  #view;
  #suggestions;
  #edit = null; // while the editor is open: {key, before}

  constructor(pair, decisions, view) {
    this.pair = pair;
    this.#decisions = decisions;
    this.#view = view;
    this.#suggestions = new Suggestions(pair);
    this.node = byId("card").content.firstElementChild.cloneNode(true);
    this.node.dataset.id = pair.id;
    this.#drawFinding();
    this.#listenToButtons();
    this.#listenToEditor();
    this.update();
  }

  get decision() {
    return this.#decisions.get(this.pair.id);
  }

  get caption() {
    return this.decision?.caption ?? this.pair.caption;
  }

  /** The numbers of its image, and of the one that it duplicates. */
  get pictures() {
    return [this.pair, this.pair.duplicate_of].filter(Boolean).map(({ picture }) => picture);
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
    this.#edit = { key: Math.random(), before: this.decision };
    const editor = this.#part("textarea");
    Object.assign(editor, { value: this.caption, hidden: false });
    editor.focus();
    this.update();
  }

  acceptWordFixes() {
    const fixes = this.#suggestions.list.flatMap(({ isWordFix }, number) => (isWordFix ? [number] : []));
    if (fixes.length) this.#changeAccepted((accepted) => [...accepted, ...fixes]);
  }

  toggleSuggestion(number) {
    if (number >= this.#suggestions.list.length) return;
    this.#changeAccepted((accepted) =>
      accepted.includes(number) ? accepted.filter((other) => other !== number) : [...accepted, number],
    );
  }

  update() {
    const { decision, caption, pair } = this;
    this.node.dataset.decision = decision?.action ?? "undecided";
    const outcome = isDropped(pair.fate, this.#view.cut) ? "clean drops it" : "clean keeps it";
    this.#part(".outcome").textContent = decision ? "" : outcome;
    Object.assign(this.#part(".rewritten"), { textContent: caption, hidden: caption === pair.caption || !!this.#edit });
    for (const action of ["keep", "drop"]) {
      this.#part(`[data-action=${action}]`).ariaPressed = decision?.action === action;
    }
    const accepted = this.#suggestions.acceptedIn(caption);
    this.node.querySelectorAll(".chip").forEach((chip, number) => {
      chip.ariaPressed = accepted?.includes(number) ?? false;
      chip.disabled = !accepted;
      chip.title = accepted ? "" : "A suggestion would erase your typing. Clear the pair to use one.";
    });
  }

  /** `thumbnails` has {thumbnail or fault} by picture number. */
  showThumbnails(thumbnails) {
    this.node.querySelectorAll("figure").forEach((figure, place) => {
      const { thumbnail, fault } = thumbnails[this.pictures[place]];
      if (thumbnail) figure.querySelector("img").src ||= thumbnail;
      else figure.querySelector(".frame").replaceWith(element("p", { className: "fault" }, fault));
    });
  }

  /** `originalOf` gives the address of a picture's full image, or null. */
  enlarge(isEnlarged, originalOf) {
    this.node.classList.toggle("enlarged", isEnlarged);
    this.node.querySelectorAll("figure").forEach((figure, place) => {
      const [address, image] = [originalOf(this.pictures[place]), figure.querySelector("img")];
      if (!isEnlarged || !address || !image) return;
      Object.assign(figure.querySelector("a"), { href: address, hidden: false });
      image.src = address;
    });
  }

  #decide(verb, decision) {
    this.#decisions.decide(`${verb} on pair ${this.pair.id}`, [[this.pair.id, decision]], this.#edit?.key);
  }

  #changeAccepted(change) {
    const accepted = this.#suggestions.acceptedIn(this.caption);
    if (!accepted) return notify("A suggestion would erase your typing. Press c to clear the pair first.");
    const caption = this.#suggestions.apply(change(accepted));
    if (!caption.trim()) return notify("Nothing would be left of the caption. Press x to drop the pair.");
    if (caption.length > this.#part("textarea").maxLength) return notify("The caption would be too long.");
    this.#decide("the suggestion", withCaption(this.decision, caption, this.pair.caption));
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  #drawFinding() {
    const { id, image, language, fate, badges, duplicate_of: twin } = this.pair;
    this.#part(".badges").prepend(
      ...badges.map(({ text, tone }) => element("span", { className: `badge ${tone}` }, text)),
    );
    this.#part(".match").textContent = fate.match === null ? "not scored" : `match ${percent(fate.match)}`;
    Object.assign(this.#part(".name"), { textContent: `${id} · ${image}`, title: image });
    Object.assign(this.#part(".language"), { textContent: language ?? "", hidden: !language });
    if (language) this.#part(".caption").lang = language;
    this.#part(".caption").append(...this.#markedCaption());
    const chip = ({ label, tone }, value) => element("button", { className: `chip ${tone}`, value }, label);
    this.#part(".suggestions").append(...this.#suggestions.list.map(chip));
    if (twin) {
      const figure = this.#part("figure").cloneNode(true);
      figure.querySelector("img").alt = twin.image;
      figure.append(element("figcaption", { title: twin.image }, `The copy to keep: ${twin.id}`));
      this.#part(".figures").append(figure);
      this.#part(".twin").append("The copy to keep says: ", element("bdi", {}, twin.caption));
    }
    this.#part("img").alt = image;
  }

  /** The caption, cut wherever a doubted word or a false sentence starts or ends. */
  #markedCaption() {
    const { words, sentences } = this.pair;
    const edges = [0, Infinity, ...[...words, ...sentences].flatMap(({ start, end }) => [start, end])];
    const cuts = [...new Set(edges)].sort((a, b) => a - b);
    return cuts.slice(0, -1).map((offset, place) => {
      const within = ({ start, end }) => start <= offset && offset < end;
      const wrap = (content, span, tag, className) =>
        span ? element(tag, { className, title: `reliability ${percent(span.reliability)}` }, content) : content;
      const text = this.#suggestions.slice(offset, cuts[place + 1]);
      return wrap(wrap(text, words.find(within), "mark", "doubts"), sentences.find(within), "span", "sentence drops");
    });
  }

  #listenToButtons() {
    for (const button of this.node.querySelectorAll("button")) {
      // Moving the focus closes an editor, which would pull the button from under the pointer mid-click.
      button.onmousedown = (event) => event.preventDefault();
      button.onclick = () => {
        this.node.focus({ preventScroll: true });
        if (button.matches(".frame")) this.node.dispatchEvent(new Event("enlarge", { bubbles: true }));
        else if (button.matches(".chip")) this.toggleSuggestion(Number(button.value));
        else this[button.dataset.action]();
      };
    }
  }

  #listenToEditor() {
    const editor = this.#part("textarea");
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
      this.update();
    };
  }
}
