const DUPLICATE = "duplicate";

/**
 * What `clean` will do as the review stands. The rule in findings/rule.py has judged each set of flags that
 * occurs, in `outcomes`. This adds the reviewer's cut, flags and decisions. An assessment is {flags, match}.
 */
class Rule {
  #state;
  #outcomes;

  constructor(outcomes, state) {
    this.#state = state;
    this.#outcomes = new Map(outcomes.map((outcome) => [outcome.flags.join(), outcome]));
  }

  /** For a pair with no decision. `asDuplicate` is whether --drop duplicate applies to it. */
  dropsUndecided({ flags, match }, { cut = this.#state.cut, asDuplicate = true } = {}) {
    const { dropped, dropped_at_any_cut } = this.#outcomes.get(flags.join());
    const isChosen = flags.some((flag) => this.#state.get(`drop:${flag}`) && (asDuplicate || flag !== DUPLICATE));
    return isChosen || (cut === null ? dropped : dropped_at_any_cut || (match !== null && match < cut));
  }

  drops({ id, assessment }, options) {
    const decision = this.#state.decision(id);
    // A file that was written by hand may erase a caption.
    return decision ? decision.action === "drop" || decision.caption?.trim() === "" : this.dropsUndecided(assessment, options);
  }

  /** The members of a group of duplicates that stay. If the preferred copy goes, another takes its place. */
  staying(members, { cut } = {}) {
    const sound = members.filter((member) => !this.drops(member, { cut, asDuplicate: false }));
    const preferred = sound.find(({ copy }) => copy === 0) ?? sound.find(({ id }) => this.#state.decision(id)) ?? sound[0];
    return sound.filter((member) => member.copy === preferred.copy || !this.drops(member, { cut }));
  }

  /** Of all pairs. `decided` lists {id, assessment}, and `groups` the members of each group of duplicates. */
  countDropped(decided, groups, cut = this.#state.cut) {
    let dropped = 0;
    for (const { flags, pairs, under_cut } of this.#outcomes.values()) {
      if (this.dropsUndecided({ flags, match: null }, { cut })) dropped += pairs;
      else if (cut !== null) dropped += under_cut[Math.round(100 * cut)];
    }
    for (const pair of decided) dropped += this.drops(pair, { cut }) - this.dropsUndecided(pair.assessment, { cut });
    for (const members of groups) {
      dropped -= this.staying(members, { cut }).filter((member) => this.drops(member, { cut })).length;
    }
    return dropped;
  }
}
