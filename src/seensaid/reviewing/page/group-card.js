/** A picture with all of its copies, of which the reviewer picks the one that stays. */
class GroupCard extends Card {
  #members;
  #hasHeldOut;

  constructor(pair, parts, { members, copies }) {
    super("group-card", pair, parts);
    this.#members = members;
    this.#hasHeldOut = members.some(({ assessment }) => assessment.flags.includes("split_leak"));
    this.node.dataset.copies = Math.min(copies.length, 3);
    const byCopy = Map.groupBy(members, ({ copy }) => copy);
    copies.forEach((copy, number) => this.#drawCopy(copy, number, byCopy.get(number)));
    const more = byCopy.size > copies.length ? `, of which ${copies.length} are shown` : "";
    this.part(".title").textContent = `${thousands(byCopy.size)} copies of one picture${more}`;
  }

  keep() {
    this.#decide("Keep", () => true);
  }

  drop() {
    this.#decide("Drop", () => false);
  }

  /** Changed captions stay: they are cleared on their own cards. */
  clear() {
    const decisions = this.#members.map(({ id }) => [id, this.#unpicked(id)]);
    this.state.decide(`Clear on the copies of pair ${this.id}`, decisions);
  }

  /** Keeps this copy alone. */
  choose(number) {
    const button = this.part(`[data-action=choose][value="${number}"]`);
    if (button && !button.disabled) this.#decide("the choice", (copy) => copy === number);
  }

  update() {
    const staying = new Set(this.rule.staying(this.#members).map(({ copy }) => copy));
    const isDecided = this.#members.some(({ id }) => this.state.decision(id));
    this.node.dataset.decision = !isDecided ? "undecided" : staying.size ? "keep" : "drop";
    this.node.querySelectorAll(".copy").forEach((node, copy) => {
      const [textContent, tone] = staying.has(copy) ? ["Stays", "passes"] : ["Dropped", "drops"];
      Object.assign(node.querySelector(".badge"), { textContent, className: `badge ${tone}` });
    });
    const outcome = staying.size ? `clean keeps ${thousands(staying.size)}` : "No copy stays";
    this.part(".outcome").textContent = outcome;
    this.part(".outcome").classList.toggle("alarm", !staying.size);
  }

  #drawCopy(pair, number, members) {
    const node = fromTemplate("copy");
    node.prepend(this.addFigure(pair));
    this.part(".figures").append(node);
    const [{ assessment, size }] = members;
    const match = assessment.match !== null && `match ${percent(assessment.match)}`;
    const about = [size, match, members.length > 1 && count(members.length, "pair")];
    node.querySelector(".match").textContent = about.filter(Boolean).join(", ");
    node.querySelector(".caption").textContent = this.state.decision(pair.id)?.caption ?? pair.caption;
    Object.assign(node.querySelector(".name"), { textContent: `${pair.id} · ${pair.image}`, title: pair.image });
    const button = Object.assign(node.querySelector("[data-action=choose]"), { value: number });
    if (this.#hasHeldOut && number > 0) {
      Object.assign(button, { disabled: true, title: "The first copy is held out for validation or test, and must stay." });
    }
  }

  /** Keeping a copy does not save a pair that `clean` drops for another reason, if the copy has a sound one. */
  #decide(verb, isKept) {
    const isSound = ({ assessment }) => !this.rule.dropsUndecided(assessment, { asDuplicate: false });
    const withSound = new Set(this.#members.filter((member) => isKept(member.copy) && isSound(member)).map(({ copy }) => copy));
    const decisions = this.#members.map((member) => {
      const { id, copy } = member;
      if (isKept(copy) && !isSound(member) && withSound.size) return [id, this.#unpicked(id)];
      return [id, withAction(this.state.decision(id), isKept(copy) ? "keep" : "drop")];
    });
    this.state.decide(`${verb} on the copies of pair ${this.id}`, decisions);
  }

  #unpicked(id) {
    const decision = this.state.decision(id);
    return hasCaption(decision) ? withAction(decision, "keep") : null;
  }
}
