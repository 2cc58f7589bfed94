/** A pair's suggestions, by number: first its replacements, then the unsaid words to add. */
class Suggestions {
  #characters;
  #pair;

  constructor(pair) {
    this.#pair = pair;
    this.#characters = [...pair.caption]; // offsets count code points, as Python does
    this.list = [
      ...pair.replacements.map(({ label, text }) => ({ label, tone: text ? "doubts" : "drops", isWordFix: !!text })),
      ...pair.unsaid.map((word) => ({ label: `+ ${word}`, tone: "hints", isWordFix: false })),
    ];
  }

  slice(start, end) {
    return this.#characters.slice(start, end).join("");
  }

  /** The caption with those suggestions accepted. */
  apply(accepted) {
    const { caption, replacements, unsaid } = this.#pair;
    const [opening, separator, closing] = this.#pair.frame;
    if (!accepted.length) return caption;
    let [text, done] = ["", 0];
    replacements.forEach((replacement, number) => {
      if (!accepted.includes(number) || replacement.start < done) return; // it lies in a sentence that was cut
      text += this.slice(done, replacement.start) + replacement.text;
      done = replacement.end;
    });
    const added = unsaid.filter((_, number) => accepted.includes(replacements.length + number));
    return (text + this.slice(done)).trimEnd() + (added.length ? opening + added.join(separator) + closing : "");
  }

  /** The suggestions that give this caption, or null if none do: it was typed. */
  acceptedIn(caption) {
    const { replacements } = this.#pair;
    const deadEnds = new Set(); // repeated sentences would otherwise take exponential time
    // `text` is what the replacements before `number` have made of the original, up to the offset `done`.
    const search = (number, done, text, accepted) => {
      const state = `${number} ${done} ${text.length}`;
      if (!caption.startsWith(text.trimEnd()) || deadEnds.has(state)) return null;
      deadEnds.add(state);
      if (number === replacements.length) return this.#withAdditions(caption, text + this.slice(done), accepted);
      const { start, end, text: replacement } = replacements[number];
      const without = search(number + 1, done, text, accepted);
      if (without || start < done) return without;
      return search(number + 1, end, text + this.slice(done, start) + replacement, [...accepted, number]);
    };
    return search(0, 0, "", []);
  }

  #withAdditions(caption, body, accepted) {
    const { replacements, unsaid } = this.#pair;
    const [opening, separator, closing] = this.#pair.frame;
    const listed = caption
      .slice(body.trimEnd().length + opening.length, caption.length - closing.length)
      .split(separator);
    const added = unsaid.flatMap((word, number) => (listed.includes(word) ? [replacements.length + number] : []));
    const both = [...accepted, ...added];
    return this.apply(both).trimEnd() === caption.trimEnd() ? both : null;
  }
}
