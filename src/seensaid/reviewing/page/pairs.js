// Where pairs come from. A source has:
//   find(query)          a promise of one page of results, as `Session.find` gives them
//   thumbnails(numbers)  a promise of {number: {thumbnail or fault}}
//   original(number)     the address of the full image, or null
//   fates(ids)           a promise of a Map to what `clean` does with each pair when it is undecided
//   absent(tab)          how many of a tab's pairs it does not have

// The rules of search.py, where they are explained.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{Script=${script}}`)
  .join("");
const WORD = new RegExp(`[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED}ー]]+`, "gv");

const searchable = (text) => text.normalize("NFC").toLowerCase().replace(WORD, "\x01$&\x01");
const searchTerms = (query) => query.split(/\s+/).map((term) => searchable(term).replace(/^\*+\x01?|\x01?\*+$/g, ""));

/** The pairs that the one-file report holds. */
class EmbeddedPairs {
  #data;
  #decisions;

  constructor(data, decisions) {
    this.#data = data;
    this.#decisions = decisions;
  }

  async find(query) {
    const { embedded, pageSize } = this.#data;
    const cards = embedded.orders[query.tab].map((number) => embedded.cards[number]);
    const admits = this.#filter(query);
    const places = [...cards.keys()].filter((place) => admits(cards[place]));
    let before = Math.max(places.filter((place) => place < query.start).length + query.skip, 0);
    if (before >= places.length) before = Math.max(places.length - pageSize, 0);
    const shown = places.slice(before, before + pageSize);
    const [start, end] = shown.length ? [shown[0], shown.at(-1) + 1] : [0, 0];
    return { cards: shown.map((place) => cards[place]), total: places.length, before, start, end };
  }

  async thumbnails() {
    return this.#data.embedded.pictures;
  }

  original() {
    return null;
  }

  async fates() {
    return new Map(this.#data.embedded.cards.map(({ id, fate }) => [id, fate]));
  }

  absent(tab) {
    return Number(document.querySelector(`[data-tab="${tab}"]`).dataset.total) - this.#data.embedded.orders[tab].length;
  }

  #filter({ search, status, facet }) {
    const terms = searchTerms(search).filter(Boolean);
    return ({ id, image, caption, facets }) => {
      const decision = this.#decisions.get(id);
      const text = terms.length && searchable([id, image, caption, decision?.caption ?? ""].join("\n"));
      return (
        (!facet || facets.includes(facet)) &&
        (!status || status === (decision?.action ?? "undecided")) &&
        terms.every((term) => text.includes(term))
      );
    };
  }
}

/** All pairs, from `seensaid review`. */
class ServedPairs {
  #server;
  #store;
  #fates = new Map();

  constructor(server, store) {
    this.#server = server;
    this.#store = store;
  }

  async find(query) {
    await this.#store.settled(); // the server filters by the decisions that it has
    const results = await this.#server.ask("pairs", query);
    for (const { id, fate } of results.cards) this.#fates.set(id, fate);
    return results;
  }

  thumbnails(numbers) {
    return this.#server.ask("thumbnails", numbers);
  }

  original(number) {
    return `/images/${number}`;
  }

  async fates(ids) {
    const unknown = ids.filter((id) => !this.#fates.has(id));
    const found = new Map(unknown.length ? await this.#server.ask("fates", unknown) : []);
    for (const id of unknown) this.#fates.set(id, found.get(id));
    return this.#fates;
  }

  absent() {
    return 0;
  }
}

/** Whether `clean` drops an undecided pair. `cut` is the user's own `--min-match`, or null. */
function isDropped({ dropped, dropped_at_any_cut, match }, cut) {
  return cut === null ? dropped : dropped_at_any_cut || (match !== null && match < cut);
}
