"""Finding what is wrong with a dataset's captions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.auditing.assessment import Assessor
from seensaid.auditing.constants import shipped_constants
from seensaid.auditing.results import WordResults, findings
from seensaid.auditing.verdicts import QUICK, THOROUGH, decide
from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, refuse_existing
from seensaid.base.team import alone, current_team, together
from seensaid.data import Dataset, DataSource, ReadOptions, read_dataset, refuse_overwriting
from seensaid.features import Encoder, search
from seensaid.features.cells import CellReader
from seensaid.findings.folder import AUDIT_FILES, Audit
from seensaid.findings.summary import AuditFacts
from seensaid.reviewing.writing import write_audit
from seensaid.tagger.loading import LoadedTagger, load_tagger
from seensaid.training.encoded import EncodedPairs

_SMALL_SET = 200


@together()
def audit(
    data: DataSource,
    out: StrPath,
    *,
    tagger: StrPath | None = None,
    thorough: bool = False,
    pairs_only: bool = False,
    sample: int | None = None,
    keep: Sequence[str] = (),
    backbone: str = defaults.BACKBONE,
    precision: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    overwrite: bool = False,
    images: StrPath | None = None,
    split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
) -> Audit:
    """Find mismatched pairs, wrong words and what is left unsaid, and write the results in the folder `out`.

    A `tagger` adds its evidence on words. `thorough` gives more words a second look, and `pairs_only` skips
    them. `sample` audits that many random pairs, to estimate the noisy share. `keep` is never blamed.
    """
    if pairs_only and (thorough or tagger is not None):
        raise InputError("--pairs-only skips the words that --thorough and --tagger check. Drop one of them.")
    require_range("sample", 2 if sample is None else sample, 2)
    require_range("seed", seed, 0)
    folder = Path(out)
    if folder.is_file():
        raise InputError(f"{folder} is a file, and an audit is a folder. Choose another --out.")
    refuse_existing(folder, overwrite)
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    dataset = whole = read_dataset(data, options)
    whole.require_captions()
    refuse_overwriting(whole, *(folder / name for name in AUDIT_FILES))
    if sample is not None:
        dataset = whole.take(search.sample(len(whole), sample, np.random.default_rng(seed)))
    dataset.require_images()
    loaded = None if tagger is None else load_tagger(tagger, device=device, cache=cache)
    encoder = Encoder(backbone, precision=precision, device=device, cache=cache)
    encoded = EncodedPairs.encode(
        encoder, dataset, grid=not pairs_only and CellReader.supports(encoder.backbone)
    )

    keep = [keep] if isinstance(keep, str) else list(keep)
    flags = _Flags(thorough=thorough, pairs_only=pairs_only, sample=sample, keep=keep, seed=seed)
    team = current_team()
    if team.size > 1 and encoder.backbone.has_text:
        encoder.texts(encoded.dataset.captions.to_pylist())
    if team.leads:
        with alone():
            settings = {
                "features": asdict(encoder.signature),
                "tagger": None if tagger is None else str(tagger),
            }
            _judge(folder, whole, dataset, encoded, loaded, flags, settings)
    team.wait()
    return Audit.open(folder)


@dataclass(frozen=True, kw_only=True)
class _Flags:
    thorough: bool
    pairs_only: bool
    sample: int | None
    keep: list[str]
    seed: int


def _judge(
    folder: Path,
    whole: Dataset,
    dataset: Dataset,
    encoded: EncodedPairs,
    tagger: LoadedTagger | None,
    flags: _Flags,
    settings: dict[str, Any],
) -> None:
    """`dataset` is the part of `whole` that is audited."""
    assessor = Assessor(encoded, shipped_constants(), flags.seed)
    match, results = assessor.pairs.match if assessor.pairs.calibration.can_judge else None, None
    if match is not None and not flags.pairs_only:
        words = assessor.words(tagger, flags.keep)
        effort = (THOROUGH if flags.thorough else QUICK) if encoded.encoder.backbone.has_text else None
        verdicts = decide(assessor.pairs, words, assessor.constants.judge, effort, assessor.caption_of)
        match, results = verdicts.match, WordResults(words, verdicts.wrong, assessor.images)

    noisy_share = interval = None
    if match is not None:
        noisy_share = float(1 - match.mean())
        interval = wilson_interval(noisy_share, len(match)) if len(dataset) < len(whole) else None
    facts = AuditFacts(
        noisy_share=noisy_share,
        noisy_share_interval=interval,
        total_pairs=len(whole),
        fingerprint=whole.fingerprint(),
        settings=settings | asdict(flags),
        notes=_notes(assessor, results),
    )
    write_audit(
        folder, dataset, findings(dataset, encoded, match, assessor.pairs.scores.cosine, results), facts
    )


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share that was measured on `count` random pairs."""
    pull = 1.96**2 / count
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    lowest, highest = ((share + pull / 2 + np.array([-reach, reach])) / (1 + pull)).clip(0, 1).tolist()
    return lowest, highest


def _notes(assessor: Assessor, results: WordResults | None) -> tuple[str, ...]:
    calibration = assessor.pairs.calibration
    notes = ["Every score is held out: no model judged an image that it was fitted on."]
    if not assessor.encoded.encoder.backbone.has_text:
        notes.append("This backbone has no text side, so matching was learned from the dataset alone.")
    if not calibration.can_judge:
        notes.append(
            "The captions fit other images as well as their own. The set is too small or uniform for this "
            "backbone, or nearly all mismatched. Try the default backbone."
        )
    elif calibration.by_margin is None:
        notes.append(
            "The captions fit other images about as well as their own, so only unrelated ones can be found."
        )
    if assessor.is_calibrated and len(assessor.images) < _SMALL_SET:
        notes.append(
            "The set is small, so the scores lean on constants that were fitted on COCO photographs."
        )
    if results and results.checked == 0:
        notes.append("No word could be checked: the rules for words need English nouns, verbs or adjectives.")
    return tuple(notes)
