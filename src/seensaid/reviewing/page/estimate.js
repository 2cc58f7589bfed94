// What the decisions on the random sample say about the audit. The strata are those of sample.py.

const DECISIONS_NEEDED = 50;
const CLEAR_GAIN = 3; // by chance alone, some cut usually fits one or two more decisions than a sound one
const Z_95 = 1.959964;

/**
 * The sample up to its first undecided pair, each with `isWrong`. Later decisions are left out: they may have
 * been made in a tab that lists the worst first, and would flatter the audit.
 */
function judgedSample(sample, decisionOf) {
  const gap = sample.findIndex(({ id }) => !decisionOf(id));
  return sample.slice(0, gap < 0 ? sample.length : gap).map((pair) => {
    const { action, caption = pair.caption } = decisionOf(pair.id);
    const isOnlyExtended = pair.caption.trim() && caption.startsWith(pair.caption.trimEnd());
    return { ...pair, isWrong: action === "drop" || !isOnlyExtended };
  });
}

/** Wilson's 95% interval for `hits` of `drawn` pairs, with the finite population correction. */
function wilsonInterval(hits, drawn, population) {
  const share = hits / drawn;
  const pull = population > drawn ? (Z_95 ** 2 * (population - drawn)) / (drawn * (population - 1)) : 0;
  const reach = Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4);
  return [-reach, reach].map((side) => (share + pull / 2 + side) / (1 + pull));
}

/** The share of a stratum that the reviewer found wrong, or null if none of it was drawn. */
function wrongShare(judged, stratum, population) {
  const pairs = judged.filter((pair) => pair.stratum === stratum);
  const [hits, drawn] = [pairs.filter((pair) => pair.isWrong).length, pairs.length];
  return drawn ? { hits, drawn, interval: wilsonInterval(hits, drawn, population) } : null;
}

/**
 * The cut, in hundredths, that disagrees with the fewest decisions; of several, the nearest to `current`.
 * It needs no weights: the best cut is where half the pairs are wrong, however densely each match was sampled.
 * Pairs with another issue are left out, as they may have been found wrong for that.
 */
function impliedCut(judged, current) {
  const pairs = judged.filter((pair) => pair.stratum !== "other-issue");
  const errorsAt = (cut) => pairs.filter(({ match, isWrong }) => match < cut !== isWrong).length;
  const [best] = Array.from({ length: 101 }, (_, hundredths) => hundredths / 100)
    .map((cut) => ({ cut, errors: errorsAt(cut) }))
    .sort((a, b) => a.errors - b.errors || Math.abs(a.cut - current) - Math.abs(b.cut - current));
  return { ...best, errorsNow: errorsAt(current), decisions: pairs.length };
}
