const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const thousands = (count) => count.toLocaleString("en-US");

const data = JSON.parse(byId("data").textContent);
const decisions = new Decisions(data.dataset, data.decisionsVersion, showDecision, warnUnsaved);
const cards = new Map(data.cards.map((pair) => [pair.id, new Card(pair, data.pictures[pair.picture], decisions)]));

let group = "all";
let narrowing = null; // {label, admits(pair)}, from a click on a bar or a word
let shown = [];

function showDecision(id) {
  cards.get(id)?.update();
  byId("decided").textContent = `${thousands(decisions.size)} decided`;
}

function warn(message) {
  Object.assign(byId("warning"), { textContent: message, hidden: !message });
}

function warnUnsaved() {
  warn("This browser is not saving your decisions. Export them before you leave the page.");
  window.onbeforeunload = (event) => event.preventDefault();
}

function byUrgency(first, second) {
  const [a, b] = [first, second].map(({ pair }) => {
    const own = group === "all" ? data.groups.find((name) => name in pair.urgencies) : group;
    return [-data.groups.indexOf(own), ...(pair.urgencies[own] ?? [])];
  });
  return a.map((value, place) => b[place] - value).find(Boolean) ?? 0;
}

function showCards() {
  const query = byId("search").value.trim().toLowerCase();
  const status = byId("status").value;
  const inGroup = [...cards.values()].filter(({ pair }) => group === "all" || group in pair.urgencies);
  shown = inGroup
    .filter((card) => !narrowing || narrowing.admits(card.pair))
    .filter((card) => !status || card.node.dataset.decision === status)
    .filter((card) => card.searchText.includes(query))
    .sort(byUrgency);
  byId("cards").replaceChildren(...shown.map((card) => card.node));
  for (const tab of all("[data-group]")) tab.ariaPressed = tab.dataset.group === group;
  Object.assign(byId("narrowed"), { textContent: `${narrowing?.label} ×`, hidden: !narrowing });

  const absent = data.totals[group] - inGroup.length;
  byId("coverage").textContent =
    `Showing ${thousands(shown.length)} of ${thousands(data.totals[group])}, ` +
    (group === "borderline" ? "nearest the cut first." : "worst first.") +
    (absent ? ` Not in this report, nor its search: ${thousands(absent)}. All are in findings.jsonl.` : "");
  // After a change of filter far down the page, start again at the first pair.
  scrollTo(0, Math.min(scrollY, document.querySelector("header").offsetHeight));
}

function choose(newGroup, newNarrowing = null) {
  [group, narrowing] = [newGroup, newNarrowing];
  showCards();
}

function listenToFilters() {
  byId("search").oninput = byId("status").onchange = showCards;
  byId("narrowed").onclick = () => choose(group);
  for (const tab of all("[data-group]")) tab.onclick = () => choose(tab.dataset.group);
  all("[data-bin]").forEach((bar, number, bars) => {
    const admits = ({ match }) => match !== null && Math.min(Math.floor(match * bars.length), bars.length - 1) === number;
    bar.onclick = () => choose("all", { label: bar.title, admits });
  });
  for (const button of all("[data-word]")) {
    const { word, in: kind } = button.dataset;
    const named = ({ pieces, unsaid }) =>
      kind === "unsaid" ? [...unsaid, ...pieces.map((piece) => piece.instead)] : pieces.map((piece) => piece.word);
    const admits = (pair) => named(pair).some((text) => text?.toLowerCase() === word);
    button.onclick = () => choose(kind, { label: word, admits });
  }
}

function listenToFiles() {
  byId("export").onclick = () => {
    const href = URL.createObjectURL(new Blob([decisions.toFile()], { type: "application/json" }));
    element("a", { href, download: "decisions.json" }).click();
  };
  byId("import").onclick = () => byId("import-file").click();
  byId("import-file").onchange = async ({ target }) => {
    const [file] = target.files;
    try {
      warn("");
      decisions.addFile(await file.text());
    } catch (error) {
      warn(`${file.name} was not imported: ${error.message}.`);
    }
    target.value = "";
  };
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, select")) return;
  const place = shown.findIndex((card) => card.node.contains(event.target));
  const card = shown[place];
  const move = (step) => shown[Math.max(place + step, 0)]?.node.focus();
  const keys = event.target.matches("input")
    ? { Enter: () => move(1), Escape: () => event.target.blur() }
    : {
        "/": () => byId("search").focus(),
        j: () => move(1),
        k: () => move(-1),
        ArrowRight: () => move(1),
        ArrowLeft: () => move(-1),
        y: () => (card?.keep(), move(1)),
        x: () => (card?.drop(), move(1)),
        a: () => card?.acceptFixes(),
        e: () => card?.edit(),
        u: () => card?.undo(),
        ...Object.fromEntries([..."123456789"].map((key, number) => [key, () => card?.toggleSuggestion(number)])),
      };
  if (keys[event.key]) {
    event.preventDefault();
    keys[event.key]();
  }
}

listenToFilters();
listenToFiles();
document.addEventListener("keydown", onKey);
showDecision();
showCards();
