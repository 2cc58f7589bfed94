// Where pairs come from. A source has:
//   find(query)           a promise of one page of results, as `Session.find` gives them
//   findAll(query)        a promise of the ids of all pairs that the filter admits
//   thumbnails(pictures)  takes [number, whether it is shown large]; a promise of {number: {thumbnail or fault}}
//   original(number)      the address of the full image, or null
//   assessments(ids)            a promise of a Map to each pair's flags and match
//   groups()              a promise of the members of each group of duplicates that it has
//   absent(tab)           how many of a tab's pairs it does not have

/** The pairs that the one-file report holds. */
class EmbeddedPairs {
  #data;
  #state;

  constructor(data, state) {
    this.#data = data;
    this.#state = state;
  }

  async find(query) {
    const { embedded, pageSize } = this.#data;
    const cards = this.#cardsIn(query.tab);
    const admits = this.#filter(query);
    let places = [...cards.keys()].filter((place) => admits(cards[place]));
    if (query.tab === DUPLICATE) {
      places = [...Map.groupBy(places, (place) => cards[place].duplicate_of?.id).values()].map(([first]) => first);
    }
    let before = Math.max(places.filter((place) => place < query.start).length + query.skip, 0);
    if (before >= places.length) before = Math.max(places.length - pageSize, 0);
    const shown = places.slice(before, before + pageSize);
    const [start, end] = shown.length ? [shown[0], shown.at(-1) + 1] : [0, 0];
    const { groups } = embedded;
    return { cards: shown.map((place) => cards[place]), groups, total: places.length, before, start, end };
  }

  async findAll(query) {
    const admitted = this.#cardsIn(query.tab).filter(this.#filter(query));
    return admitted.map(({ id }) => id);
  }

  async thumbnails() {
    return this.#data.embedded.pictures;
  }

  original() {
    return null;
  }

  async assessments() {
    const pairs = [...this.#data.embedded.cards, ...(await this.groups()).flat()];
    return new Map(pairs.map(({ id, assessment }) => [id, assessment]));
  }

  async groups() {
    return Object.values(this.#data.embedded.groups).map(({ members }) => members);
  }

  absent(tab) {
    return Number(document.querySelector(`[data-tab="${tab}"]`).dataset.total) - this.#data.embedded.orders[tab].length;
  }

  #cardsIn(tab) {
    const { orders, cards } = this.#data.embedded;
    return orders[tab].map((number) => cards[number]);
  }

  #filter({ search, status, facet }) {
    const terms = searchTerms(search);
    return ({ id, image, caption, facets }) => {
      const decision = this.#state.decision(id);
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
  #assessments = new Map();
  #groups;

  constructor(server, store) {
    this.#server = server;
    this.#store = store;
  }

  async find(query) {
    await this.#store.settled(); // the server filters by the decisions that it has
    const results = await this.#server.ask("pairs", query);
    const members = Object.values(results.groups).flatMap((group) => group.members);
    for (const { id, assessment } of [...results.cards, ...members]) this.#assessments.set(id, assessment);
    return results;
  }

  async findAll(query) {
    await this.#store.settled();
    const found = await this.#server.ask("all-pairs", query);
    for (const [id, assessment] of found) this.#assessments.set(id, assessment);
    return found.map(([id]) => id);
  }

  thumbnails(pictures) {
    return this.#server.ask("thumbnails", pictures);
  }

  original(number) {
    return this.#server.address(`/images/${number}`);
  }

  async assessments(ids) {
    const unknown = ids.filter((id) => !this.#assessments.has(id));
    const found = new Map(unknown.length ? await this.#server.ask("assessments", unknown) : []);
    for (const id of unknown) this.#assessments.set(id, found.get(id));
    return this.#assessments;
  }

  async groups() {
    return (this.#groups ??= await this.#server.ask("groups"));
  }

  absent() {
    return 0;
  }
}
