"""What kind of thing an English word names, from WordNet's hierarchy."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from seensaid.language.english import wordnet
from seensaid.language.english.grammar import NUMBERS
from seensaid.language.english.wordnet import Sense, Synset, ancestors, depths, senses_as

Kind = Literal[
    "person", "animal", "plant", "food", "clothing", "vehicle", "furniture", "structure", "artifact",
    "natural object", "body part", "material", "scene", "colour", "count", "action",
    "position", "depiction", "attribute", "name", "abstract", "unknown",
]  # fmt: skip

OBJECT_KINDS: frozenset[Kind] = frozenset(
    {
        "person",
        "animal",
        "plant",
        "food",
        "clothing",
        "vehicle",
        "furniture",
        "structure",
        "artifact",
        "natural object",
    }
)
VISIBLE_KINDS: frozenset[Kind] = OBJECT_KINDS | {
    "body part",
    "material",
    "scene",
    "colour",
    "count",
    "action",
}

# A noun has the kind of its nearest ancestor here, written as word.sense. Without one it is abstract.
_ROOTS: dict[Kind, str] = {
    "person": "person.1 people.1",
    "animal": "animal.1",
    "plant": "plant.2 plant_part.1 fungus.1",
    "food": "food.1 food.2 edible_fruit.1",
    "clothing": "clothing.1 footwear.2 jewelry.1",
    "vehicle": "vehicle.1 public_transport.1",
    "furniture": "furniture.1",
    "structure": "structure.1",
    "artifact": "artifact.1 sign.2 publication.1",
    "natural object": "natural_object.1 sky.1 cloud.2 precipitation.3 body_of_water.1 water.1 ice.1 soil.2",
    "body part": "body_part.1 body_covering.1 body.1",
    "material": "material.1 fabric.1 building_material.1 metal.1 alloy.1 plastic.1 glass.1",
    "scene": """room.1 geographical_area.1 geological_formation.1 vegetation.1 road.1 facility.1 stadium.1
        establishment.4 restaurant.1 ocean.1 sea.1 lake.1 river.1 workplace.1 sunset.1 dawn.1""",
    "colour": "chromatic_color.1 achromatic_color.1",
    "position": "location.1 part.2",
    "depiction": "representation.2",
}
_ACTION_TOPICS = frozenset(
    f"verb.{topic}" for topic in ("body", "competition", "consumption", "contact", "motion")
)
# SemCor is news and fiction. A caption is likelier to mean what can be seen: a "plant" that grows.
_WEIGHT_OF_VISIBLE = 6.0
_WEIGHT_OF_KIND = {"animal": 2.0, "plant": 2.0, "artifact": 2.0, "food": 4.0}
# A sense this much less likely than the best one is passed over.
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Concept:
    """A lemma in the senses that a caption is likely to mean."""

    lemma: str
    kind: Kind
    """Of the likeliest sense."""
    senses: tuple[Synset, ...] = ()
    """The likeliest first."""
    certainty: float = 1.0
    """The estimated share of its uses that are of `kind`. It is low for "spring" and "match"."""

    @property
    def is_visible(self) -> bool:
        """Whether a picture can settle it."""
        return self.kind in VISIBLE_KINDS

    @property
    def is_broad(self) -> bool:
        """Whether it names a whole class, as "equipment" and "clothing" do."""
        return self.kind not in ("person", "colour") and bool(self.senses) and _is_broad(self.senses[0])

    @property
    def is_role(self) -> bool:
        """Whether it says more of a person than age and sex, as "tourist" and "skier" do."""
        return self.kind == "person" and _plain_people().isdisjoint(self.senses)


@lru_cache(maxsize=100_000)
def concept_of(lemma: str, pos: str) -> Concept:
    if pos == "NUM":
        return Concept(lemma, "count" if lemma in NUMBERS else "abstract")
    if pos == "PROPN":
        return Concept(lemma, "name")
    if pos == "ADJ":
        return _adjective(lemma)
    if pos not in ("NOUN", "VERB"):
        return Concept(lemma, "unknown" if pos == "X" else "abstract")
    weights = {sense: sense_weight(sense) for sense in senses_as(lemma, pos)}
    if not weights:
        return Concept(lemma, "unknown")
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    likely = tuple(sense.synset for sense in ranked if weights[sense] >= _LEAST_SHARE * weights[ranked[0]])
    kind = _kind(ranked[0])
    share = sum(weights[sense] for sense in ranked if _kind(sense) == kind) / sum(weights.values())
    return Concept(lemma, kind, likely, share)


def sense_weight(sense: Sense) -> float:
    """How likely a caption is to mean this sense, on the scale of SemCor's counts."""
    weight, kind = sense.uses + 1 / sense.rank, _kind(sense)
    if kind == "name":
        return weight
    # A word's rarer senses often name a kind of person by a figure of speech: a "dog", a "hot dog".
    if kind == "person" and (sense.rank > 1 or not sense.uses):
        return weight * (2 if sense.rank == 1 else 1)
    if kind in VISIBLE_KINDS or kind in ("position", "depiction"):
        is_early = sense.rank <= 2
        gain = _WEIGHT_OF_VISIBLE if is_early or not sense.uses else _WEIGHT_OF_VISIBLE * 2 / 3
        return (
            weight
            * gain
            * (_WEIGHT_OF_KIND.get(kind, 1) if sense.uses and (is_early or kind == "food") else 1)
        )
    return weight


def _adjective(lemma: str) -> Concept:
    """A colour takes the senses of its noun, which place it in a hierarchy: navy is a blue."""
    colours = tuple(each.synset for each in senses_as(lemma, "NOUN") if _kind(each) == "colour")
    own = tuple(sense.synset for sense in senses_as(lemma, "ADJ"))
    if colours:
        return Concept(lemma, "colour", colours)
    return Concept(lemma, "attribute" if own else "unknown", own[:3])


@lru_cache(maxsize=200_000)
def _kind(sense: Sense) -> Kind:
    synset = sense.synset
    if synset.pos == "VERB":
        return "action" if synset.topic in _ACTION_TOPICS else "abstract"
    if synset.pos != "NOUN":
        return "attribute"
    roots = _roots()
    kind: Kind = next((roots[each] for each in ancestors(synset) if each in roots), "abstract")
    # WordNet also writes some common nouns with a capital: "TV", "Frisbee".
    may_be_name = kind in ("person", "abstract") or synset.is_instance
    return "name" if may_be_name and sense.is_capitalised else kind


@cache
def _roots() -> dict[Synset, Kind]:
    return {wordnet.noun(name): kind for kind, names in _ROOTS.items() for name in names.split()}


@cache
def _plain_people() -> frozenset[Synset]:
    names = """person.1 people.1 adult.1 man.1 woman.1 male.2 female.2 child.1 boy.1 girl.1 girl.2 baby.1
        guy.1 lady.1"""
    return frozenset(map(wordnet.noun, names.split()))


@cache
def _is_broad(synset: Synset) -> bool:
    """Among man-made things, a sense at most two steps under "artifact" that has many kinds below it."""
    if synset.pos != "NOUN":
        return False
    near_top = depths(synset).get(wordnet.noun("artifact.1"), 3) <= 2
    return (near_top and synset.hyponym_count >= 10) or any(
        synset in ancestors(root) for root in _broad_roots()
    )


@cache
def _broad_roots() -> list[Synset]:
    return [
        root
        for root, kind in _roots().items()
        if kind in ("animal", "food", "clothing", "vehicle", "furniture")
    ]
