addEventListener("error", (event) => notify(event.message));
addEventListener("unhandledrejection", (event) => notify(event.reason.message));

const data = JSON.parse(byId("data").textContent);
const { fingerprint } = data.dataset;
const server = new Server(fingerprint);
const store = data.embedded ? new BrowserStore(fingerprint) : new ServerStore(server, fingerprint);

const view = new View();
const decisions = new Decisions(store, view, fingerprint);
await decisions.load();
const pairs = data.embedded ? new EmbeddedPairs(data, decisions) : new ServedPairs(server, store);
const files = new DecisionFiles(data, decisions);
const list = new CardList(pairs, decisions, view, data.pageSize);
const filters = new Filters(view, list);
const parts = { data, view, decisions, pairs, files, list, filters };

new CleanPanel(parts).update();
new PrecisionPanel(parts);
listenToKeys(list);
byId("card").content.querySelector("textarea").maxLength = data.captionLimit;
files.addEventListener("import", () => list.show());
addEventListener("hashchange", () => {
  view.readAddress();
  list.show();
});

history.scrollRestoration = "manual"; // the cards arrive after the browser would restore it
const place = keepAcrossReload(`seensaid-place:${fingerprint}`, () => ({ top: scrollY, id: list.current?.pair.id }));
await list.show();
if (place) {
  list.focus(place.id, { preventScroll: true });
  scrollTo(0, place.top);
}
