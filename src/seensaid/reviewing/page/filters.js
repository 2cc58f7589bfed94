/** What the page shows. It lives in the address, so it outlasts a reload. Fires "change". */
class View extends EventTarget {
  /** {tab, search, status, facet, start}, as a source of pairs takes it. */
  query;
  /** The user's own `--min-match`, or null. */
  cut;

  constructor() {
    super();
    this.readAddress();
  }

  /** Whatever this audit does not offer is left at its default. */
  readAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    const oneOf = (name, choices) => (choices.includes(given.get(name)) ? given.get(name) : choices[0]);
    this.query = {
      tab: oneOf(
        "tab",
        all("[data-tab]").map((tab) => tab.dataset.tab),
      ),
      search: (given.get("search") ?? "").slice(0, byId("search").maxLength),
      status: oneOf(
        "status",
        all("#status option").map((option) => option.value),
      ),
      facet: oneOf("facet", ["", ...all("[data-facet]").map((button) => button.dataset.facet)]),
      start: /^\d{1,15}$/.test(given.get("start")) ? Number(given.get("start")) : 0,
    };
    this.cut = /^(0(\.\d\d?)?|1)$/.test(given.get("cut")) ? Number(given.get("cut")) : null;
    this.dispatchEvent(new Event("change"));
  }

  set({ cut = this.cut, ...changes }) {
    this.query = { ...this.query, ...changes };
    this.cut = cut;
    const fields = [
      ...Object.entries(this.query).filter(([, value]) => value),
      ...(cut === null ? [] : [["cut", cut]]),
    ];
    ifAllowed(() => history.replaceState(null, "", `#${new URLSearchParams(fields)}`));
    this.dispatchEvent(new Event("change"));
  }
}

/** The tabs, the search box, the menu of decisions, and the bars and words of the charts. */
class Filters {
  #view;
  #list;

  constructor(view, list) {
    this.#view = view;
    this.#list = list;
    byId("search").oninput = ({ target }) => this.choose({ search: target.value.toWellFormed() });
    byId("status").onchange = ({ target }) => this.choose({ status: target.value });
    byId("facet").onclick = () => this.choose({ facet: "" });
    for (const button of all("[data-tab]")) button.onclick = () => this.choose({ tab: button.dataset.tab, facet: "" });
    for (const button of all("[data-facet]")) {
      const { facet, in: tab } = button.dataset;
      button.onclick = () => this.choose({ tab, facet });
    }
    view.addEventListener("change", () => this.#draw());
    this.#draw();
  }

  /** Shows other pairs, by default from the first. */
  async choose(changes) {
    this.#view.set({ start: 0, ...changes });
    this.#list.shrink();
    await this.#list.show();
    this.#list.scrollToStart();
  }

  #draw() {
    const { tab, search, status, facet } = this.#view.query;
    if (byId("search").value !== search) byId("search").value = search;
    byId("status").value = status;
    byId("cards").dataset.showing = tab;
    for (const button of all("[data-tab]")) {
      button.ariaPressed = button.dataset.tab === tab;
      if (button.dataset.tab === tab) byId("explanation").textContent = button.title;
    }
    const chosen = all("[data-facet]").find((button) => button.dataset.facet === facet);
    Object.assign(byId("facet"), { textContent: `${chosen?.title} ×`, hidden: !chosen });
  }
}
