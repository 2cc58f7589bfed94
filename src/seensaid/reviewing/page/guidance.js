/** The panel that says what `clean` will do as things stand, and gives its command. */
class CleanPanel {
  #parts;
  #updates = 0;

  constructor(parts) {
    this.#parts = parts;
    const { state, files } = parts;
    state.addEventListener("change", () => this.#update());
    files.addEventListener("export", () => this.#update());
    for (const box of all("[data-drop]")) {
      const flag = box.dataset.drop;
      box.onchange = () => state.change(`--drop ${flag}`, [[`drop:${flag}`, box.checked || null]]);
    }
    byId("reset-cut").onclick = () => state.change("the return to the audit's cut", [["cut:", null]]);
    byId("copy").onclick = () => this.#copy();
    this.#update();
  }

  get #needsExport() {
    const { data, state, files } = this.#parts;
    return !!data.embedded && !state.isEmpty && !files.isExported;
  }

  async #copy() {
    const { files } = this.#parts;
    const needsExport = this.#needsExport;
    if (needsExport) files.export();
    getSelection().selectAllChildren(byId("command"));
    await navigator.clipboard.writeText(byId("command").textContent);
    notify(needsExport ? `Copied the command, and exported the ${files.name} that it reads.` : "Copied the command.");
  }

  async #update() {
    const { state } = this.#parts;
    const update = ++this.#updates;
    byId("decided").textContent = `${thousands(state.decisions.size)} decided`;
    byId("reset-cut").hidden = state.cut === null;
    for (const box of all("[data-drop]")) box.checked = state.drop.includes(box.dataset.drop);
    this.#drawCommand();
    byId("outcome").ariaBusy = true;
    const forecast = await forecastOf(this.#parts);
    if (update === this.#updates) this.#drawOutcome(forecast);
  }

  #drawCommand() {
    const { data, state, files } = this.#parts;
    const { start, decisions, cut, drop, end } = data.command;
    const flags = state.drop.filter(isFlagName).join();
    byId("command").textContent = [
      start,
      !data.embedded ? decisions : state.isEmpty ? "" : decisions.replace("DECISIONS", files.name),
      state.cut === null ? "" : cut.replace("CUT", state.cut),
      flags && drop.replace("FLAGS", flags),
      end,
    ].join("");
    byId("export-first").hidden = !this.#needsExport;
  }

  #drawOutcome({ dropped, edited, unknown, isExact }) {
    const { data, state } = this.#parts;
    const [least, most] = isExact ? ["", ""] : ["at least ", "at most "];
    byId("outcome").replaceChildren(
      element("b", { className: "passes" }, `keeps ${least}${thousands(data.totals.tabs["all-pairs"] - dropped)}`),
      edited ? ` (${thousands(edited)} with your caption) and ` : " and ",
      element("b", { className: "drops" }, `drops ${most}${thousands(dropped)}`),
      state.cut === null ? "" : `, at your cut of ${percent(state.cut)}`,
      unknown ? `, not counting ${count(unknown, "decision")} on pairs that are not here` : "",
    );
    byId("outcome").ariaBusy = false;
  }
}

/** What `clean` would do at this cut. It is not exact if a group that the file lacks may keep another copy. */
async function forecastOf({ data, state, rule, pairs }, cut = state.cut) {
  const ids = [...state.decisions.keys()];
  const dropsDuplicates = state.drop.includes(DUPLICATE);
  const [assessments, groups] = await Promise.all([pairs.assessments(ids), dropsDuplicates ? pairs.groups() : []]);
  const decided = ids.map((id) => ({ id, assessment: assessments.get(id) })).filter(({ assessment }) => assessment);
  const duplicates = groups.flat().filter(({ copy }) => copy > 0).length;
  return {
    dropped: rule.countDropped(decided, groups, cut),
    edited: decided.filter((pair) => hasCaption(state.decision(pair.id)) && !rule.drops(pair)).length,
    unknown: ids.length - decided.length,
    isExact: !dropsDuplicates || duplicates >= (data.totals.tabs[DUPLICATE] ?? 0),
  };
}
