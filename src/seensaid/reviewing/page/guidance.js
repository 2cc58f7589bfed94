/** The panel that says what `clean` will do as things stand, and gives its command. */
class CleanPanel {
  #parts;
  #updates = 0;

  constructor(parts) {
    this.#parts = parts;
    const { decisions, view, files } = parts;
    for (const source of [decisions, view]) source.addEventListener("change", () => this.update());
    files.addEventListener("export", () => this.update());
    byId("copy").onclick = async () => {
      getSelection().selectAllChildren(byId("command"));
      await navigator.clipboard.writeText(byId("command").textContent);
      notify("Copied the command.");
    };
  }

  async update() {
    const { decisions, pairs } = this.#parts;
    const update = ++this.#updates;
    byId("decided").textContent = `${thousands(decisions.size)} decided`;
    this.#drawCommand();
    const entries = decisions.entries();
    const fates = await pairs.fates(entries.map(([id]) => id));
    if (update === this.#updates) this.#drawOutcome(entries, fates);
  }

  #drawCommand() {
    const { data, decisions, view, files } = this.#parts;
    const { start, end, ...options } = data.command;
    const file = data.embedded ? options.decisions.replace("DECISIONS", files.name) : options.decisions;
    const cut = view.cut === null ? "" : options.cut.replace("CUT", view.cut);
    byId("command").textContent = start + (decisions.size ? file : "") + cut + end;
    byId("export-first").hidden = !data.embedded || !decisions.size || files.isExported;
  }

  #drawOutcome(entries, fates) {
    const { data, view } = this.#parts;
    const { totals } = data;
    const known = entries.filter(([id]) => fates.get(id));
    let dropped = view.cut === null ? totals.dropped : totals.dropped_by_cut[Math.round(100 * view.cut)];
    const drops = ({ action, caption }) => action === "drop" || caption?.trim() === ""; // a file may hold no caption
    for (const [id, decision] of known) dropped += drops(decision) - isDropped(fates.get(id), view.cut);
    const edited = known.filter(([, decision]) => !drops(decision) && decision.caption !== undefined).length;
    const unknown = entries.length - known.length;
    byId("outcome").replaceChildren(
      element("b", { className: "passes" }, `keeps ${thousands(totals.tabs["all-pairs"] - dropped)}`),
      edited ? ` (${thousands(edited)} with your caption) and ` : " and ",
      element("b", { className: "drops" }, `drops ${thousands(dropped)}`),
      view.cut === null ? "" : `, at your cut of ${percent(view.cut)}`,
      unknown ? `, not counting ${count(unknown, "decision")} on pairs that are not here` : "",
    );
  }
}

/** The panel that measures the audit by the decisions on the random sample. */
class PrecisionPanel {
  #parts;
  #wasReady;

  constructor(parts) {
    this.#parts = parts;
    const { data, decisions, view } = parts;
    byId("precision").hidden = !data.sample.length;
    for (const source of [decisions, view]) source.addEventListener("change", () => this.#update());
    byId("review-sample").onclick = () => this.#continue();
    this.#update();
  }

  get #judged() {
    const { data, decisions } = this.#parts;
    return judgedSample(data.sample, (id) => decisions.get(id));
  }

  async #continue() {
    const { data, filters, list } = this.#parts;
    const next = Math.min(this.#judged.length, data.sample.length - 1);
    const start = next - (next % data.pageSize);
    await filters.choose({ tab: "random-sample", search: "", status: "", facet: "", start });
    list.focus(data.sample[next].id);
  }

  #update() {
    const { data, view } = this.#parts;
    const judged = this.#judged;
    const needed = Math.min(DECISIONS_NEEDED, data.sample.length);
    const isReady = judged.length > 0 && judged.length >= needed;
    const progress = `Decide ${count(needed, "random pair")} to learn its precision on your data, and the best cut.`;
    const lines = isReady ? [...this.#precisions(judged), this.#cutAdvice(judged)] : [[progress]];
    byId("estimate").replaceChildren(...lines.map((line) => element("p", {}, ...line)));
    Object.assign(byId("review-sample"), {
      textContent: isReady ? "Decide more" : judged.length ? `Go on: ${judged.length} of ${needed}` : "Start",
      hidden: judged.length === data.sample.length,
    });
    const isSampling = view.query.tab === "random-sample";
    byId("progress").textContent = isSampling ? `${judged.length} in order, of ${needed} needed` : "";
    if (isReady && this.#wasReady === false && isSampling) {
      notify("That is enough for an estimate.", { label: "Show it", act: () => scrollTo(0, 0) });
    }
    this.#wasReady = isReady;
  }

  #precisions(judged) {
    const rounded = (share) => `${Math.round(100 * share)}%`;
    const names = { "under-cut": "Precision under the cut", "other-issue": "Precision of other flags" };
    return Object.entries(names).flatMap(([stratum, name]) => {
      const population = this.#parts.data.totals.strata[stratum];
      const found = wrongShare(judged, stratum, population);
      if (!found)
        return stratum === "under-cut" ? [["No pair is under the cut, so there is no precision to give."]] : [];
      const { hits, drawn, interval } = found;
      const certainty = drawn < population ? `95% interval: ${interval.map(rounded).join(" to ")}` : "exact";
      const detail = ` (${certainty}; you found ${hits} of ${drawn} wrong).`;
      return [[`${name}: `, element("b", {}, rounded(hits / drawn)), detail]];
    });
  }

  #cutAdvice(judged) {
    const { data, view, list } = this.#parts;
    const { cut, errors, errorsNow, decisions } = impliedCut(judged, data.cut);
    const offer = (label, chosen) => {
      const onclick = () => {
        view.set({ cut: chosen });
        list.update();
      };
      return [" ", element("button", { onclick, value: chosen ?? "" }, label)];
    };
    const advice =
      cut === data.cut
        ? [`No cut fits your decisions better than ${percent(cut)}.`]
        : [
            "Your decisions imply a cut of ",
            element("b", {}, percent(cut)),
            `: it contradicts ${errors} of ${decisions}, and ${percent(data.cut)} contradicts ${errorsNow}.`,
            errorsNow - errors < CLEAR_GAIN ? " So small a gain may be chance." : "",
            ...(view.cut === cut ? [] : offer("Use it", cut)),
          ];
    return [...advice, ...(view.cut === null ? [] : offer(`Back to ${percent(data.cut)}`, null))];
  }
}
