"""One stage of a captioner's training, on data that is already encoded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace

from seensaid.auditing.training_scores import PairScores
from seensaid.captioner import self_critical, task
from seensaid.captioner.architectures import Shape
from seensaid.captioner.loading import CaptionerInputs
from seensaid.captioner.methods import METHODS
from seensaid.captioner.model import Captioner, CaptionerSettings
from seensaid.captioner.nic_reading import with_stored_reading
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.robust_pairs import WeightedPairs, robust_pairs, weigh_pairs
from seensaid.captioner.task import CaptionerTask, References
from seensaid.captioner.vocabulary import Vocabulary, caption_tokens, needs_segmenting
from seensaid.training import ModelFolder, SavedModel, Schedule, VisualSource, seeded
from seensaid.training.checkpoint import Checkpoint
from seensaid.training.encoded import EncodedPairs, fingerprint
from seensaid.training.loop import first_epoch_loss

# The wider, deeper networks are given the usual Transformer's learning rate. This is not measured.
_RATE_FACTOR_OF_PAPER_SIZE = 0.25


def default_schedule(settings: CaptionerSettings) -> Schedule:
    usual = self_critical.SCHEDULE if settings.self_critical else task.SCHEDULE
    factor = _RATE_FACTOR_OF_PAPER_SIZE if settings.size == "paper" else 1
    return replace(usual, learning_rate=factor * usual.learning_rate)


@dataclass(frozen=True, kw_only=True)
class CaptionerRun:
    settings: CaptionerSettings
    schedule: Schedule
    inputs: CaptionerInputs
    first_stage: Captioner | None = None
    reviewed: PairScores | None = None
    """A stored audit's scores, for the robust method to use in place of its own."""
    weighted: WeightedPairs | None = None
    """The robust method's pairs, if another run on the same data has weighed them."""
    builds_on: tuple[ModelFolder, ...] = ()
    """The folders of the first stage and the tagger. A run resumes only if they are unchanged."""
    watch: Callable[[CaptionerTask, float], None] | None = None
    """Called after each epoch, with the share of training so far."""

    def train(
        self, folder: ModelFolder, train: EncodedPairs, validation: EncodedPairs | None, overwrite: bool
    ) -> None:
        captions, first = train.dataset.captions.to_pylist(), self.first_stage
        is_segmented = first.vocabulary.is_segmented if first else needs_segmenting(captions)
        tokens = [caption_tokens(caption, is_segmented) for caption in captions]
        vocabulary = first.vocabulary if first else Vocabulary.build(tokens, is_segmented)
        if METHODS[self.settings.method].weighs_pairs:
            weighted = self.weighted or weigh_pairs(train, self.schedule.seed, self.reviewed)
            pairs = robust_pairs(weighted, tokens, vocabulary)
        else:
            pairs = TrainingPairs(train.dataset.image_index, [vocabulary.encode(each) for each in tokens])
        source = self.inputs.of_pairs(train).kept_on_device()
        captioner = self._captioner(source, vocabulary, pairs)
        data = fingerprint(train, validation) + "".join(each.fingerprint() for each in self.builds_on)
        data += self.reviewed.fingerprint() if self.reviewed else ""
        kind = self_critical.SelfCriticalTask if self.first_stage else CaptionerTask

        def checkpoint_of(nic_options: Sequence[str]) -> Checkpoint:
            return folder.checkpoint(self._saved(captioner, nic_options), self.schedule, data, overwrite)

        def first_loss_of(settings: CaptionerSettings) -> float:
            copy = deepcopy(captioner)
            copy.settings = settings
            return first_epoch_loss(kind(copy, source, pairs, None), self.schedule)

        captioner.settings = with_stored_reading(self.settings, checkpoint_of, first_loss_of, overwrite)
        references = (
            References(self.inputs.of_pairs(validation), validation.references()) if validation else None
        )
        training = kind(captioner, source, pairs, references)
        training.watch = self.watch
        saved = self._saved(captioner, captioner.settings.nic_options)
        tagger = self.inputs.tagger.folder if self.inputs.tagger else None
        folder.train(training, self.schedule, saved, data=data, overwrite=overwrite, tagger=tagger)

    def _saved(self, captioner: Captioner, nic_options: Sequence[str]) -> SavedModel:
        model = asdict(self.settings) | {"nic_options": nic_options}
        detector = {"detector": asdict(self.inputs.detector.signature)} if self.inputs.detector else {}
        return SavedModel(
            kind="captioner",
            signature=asdict(self.inputs.encoder.signature),
            settings=captioner.stored_settings() | {"model": model} | detector,
            vocabulary=captioner.vocabulary.words,
        )

    def _captioner(self, source: VisualSource, vocabulary: Vocabulary, pairs: TrainingPairs) -> Captioner:
        if self.first_stage:
            return self.first_stage
        shape = Shape.of(source, self.inputs.encoder.signature.grid, len(vocabulary))
        with seeded(self.schedule.seed):
            return Captioner(self.settings, shape, vocabulary, max_words=pairs.longest)
