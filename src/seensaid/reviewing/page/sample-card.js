/** A pair of the random sample. It shows nothing that the audit found, and asks a question of its own. */
class SampleCard extends PairCard {
  constructor(pair, parts) {
    const findings = { badges: [], phrases: [], sentences: [], replacements: [], addition: null, duplicate_of: null };
    super({ ...pair, ...findings }, parts, { template: "sample-card" });
    for (const selector of [".badges", ".legend"]) this.part(selector).remove();
  }

  keep() {
    this.#answer("right");
  }

  flag() {
    this.#answer("flawed");
  }

  drop() {
    this.#answer("mismatched");
  }

  clear() {
    this.#answer(null);
  }

  drawOutcome() {
    const answer = this.state.answers.get(this.id);
    this.node.dataset.decision = answer ?? "undecided";
    for (const button of this.node.querySelectorAll("[data-answer]")) button.ariaPressed = button.dataset.answer === answer;
  }

  #answer(answer) {
    const values = [
      [`answer:${this.id}`, answer],
      [`pair:${this.id}`, this.#decisionFor(answer)],
    ];
    this.state.change(`the answer on pair ${this.id}`, values);
  }

  /** A right caption is no reason to keep a leak, and a flawed one is left for `clean` to repair. */
  #decisionFor(answer) {
    if (answer === "mismatched") return withAction(this.decision, "drop");
    const hasOtherReason = this.rule.dropsUndecided(this.pair.assessment, { cut: 0 });
    if (answer === "right" && !hasOtherReason) return withAction(this.decision, "keep");
    if (!this.state.answers.has(this.id)) return this.decision;
    return hasCaption(this.decision) ? withAction(this.decision, "keep") : null;
  }
}
