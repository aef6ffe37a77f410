"""Training QUETCH and NuQE."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from qe.errors import InputError
from qe.networks.aligner import Aligner
from qe.networks.network import Network
from qe.networks.pretrained import Pretrained
from qe.networks.vocabulary import SIDES, VocabularyLearner, words_of
from qe.networks.window_tagger import WindowTagger
from qe.training.network_module import training_dtype
from qe.training.quality import QualityModule


class WindowTaggerModule(QualityModule):
    """A tagger of word windows, whose HTER is the share of BAD words.

    Args:
        body: The layers between the windows and the tag.
        aligner: The encoder whose states align the words: a name on the hub, or a folder.
        aligner_layer: The layer of those states. By default, two thirds of the way up.
        vocabulary_size: The most words that each side's vocabulary may have.
        min_count: Rarer words are unknown, so that the unknown word is learned too.
    """

    def __init__(
        self,
        body: Literal["quetch", "nuqe"] = "quetch",
        aligner: str = "FacebookAI/xlm-roberta-base",
        aligner_layer: int | None = None,
        vocabulary_size: int = 30_000,
        min_count: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.body, self.aligner, self.aligner_layer = body, aligner, aligner_layer
        self.vocabulary_size, self.min_count = vocabulary_size, min_count
        self.loss_weights = {"words": 1.0}

    def build_network(self, outputs: Sequence[str], features: int) -> Network:
        if features:
            raise InputError("QUETCH and NuQE read no features. Leave out --data.features.")
        self.calibration = replace(self.calibration, hter_from_tags=True)
        learners = {side: VocabularyLearner() for side in SIDES}
        for segment in self.data.split("train"):
            for side, learner in learners.items():
                learner.add(words_of(segment, side))
        vocabularies = [
            learner.learn("words", self.vocabulary_size, self.min_count)
            for learner in learners.values()
        ]
        aligner = Aligner(Pretrained.find(self.aligner), self.aligner_layer)
        aligner.encoder.cast_frozen_weights(training_dtype(self.trainer))
        return WindowTagger(self.body, vocabularies, aligner)
