"""Word lists that do not depend on the dataset."""

# What a picture might show instead. They compete with the dataset's own nouns for each grid cell, so that
# a word's share of a cell means the same in thirty captions as in a million.
THINGS = """
person man woman child baby crowd face hair hand arm leg foot
dog cat horse cow sheep goat pig deer bear elephant giraffe
zebra lion monkey rabbit squirrel bird duck chicken
fish insect butterfly snake
car truck bus van train tram bicycle motorcycle boat ship airplane helicopter tractor wheel engine
road street sidewalk bridge track runway building house tower church roof wall window door fence gate stairs
pole sign lamp statue fountain tent flag wire hydrant
sky cloud sun moon star mountain hill rock sand dirt snow water
sea wave river lake grass field tree forest bush
leaf flower plant fire smoke shadow
floor ceiling carpet curtain table desk chair bench couch bed pillow blanket shelf cabinet counter mirror sink
toilet bathtub towel oven stove microwave refrigerator fireplace clock vase candle painting poster
television computer laptop keyboard phone camera screen speaker cable book paper pen box basket bag backpack
suitcase umbrella toy doll balloon kite guitar piano tool scissors brush
shirt jacket coat dress skirt pants shorts suit tie scarf hat
helmet glove shoe boot glasses watch ring necklace
food bread cake cookie pizza sandwich salad soup rice pasta meat
egg cheese fruit apple banana orange strawberry
vegetable tomato carrot potato coffee wine beer bottle cup glass bowl plate pan fork knife spoon napkin
ball bat racket net skateboard surfboard snowboard skis frisbee
text logo pattern drawing map chart metal wood brick fabric
""".split()

# Any of these names whoever is in the picture.
PEOPLE = frozenset(
    """
    person man woman boy girl child kid baby toddler teenager
    adult guy lady gentleman male female human someone
    couple crowd family friend mother father bride groom player team athlete rider driver passenger pedestrian
    worker officer soldier student chef tourist spectator
    audience skier surfer skater skateboarder snowboarder
    cyclist biker batter catcher pitcher umpire he she
    """.split()
)

# Nouns that place, count or frame things and are not things themselves. They are neither wrong nor unsaid.
NOT_THINGS = frozenset(
    """
    photo photograph picture image view shot scene closeup close illustration stock background foreground
    front back side top bottom middle center edge end corner left right area place space distance direction
    group bunch lot number pair set variety kind type sort piece
    part item thing object something stuff row line
    way time day moment size style shape color colour quality detail
    """.split()
)

# What a picture cannot refute: broad kinds, roles, and parts or fittings that hardly show beside their whole.
IRREFUTABLE = frozenset(
    """
    clothes clothing outfit attire apparel wear gear equipment accessory belongings goods supply decoration
    sport game event activity fun work job trip vacation flight formation weather smile
    friend family relative owner pedestrian visitor customer tourist spectator onlooker passenger
    head face arm hand finger leg foot knee shoulder lap neck tail
    wire cable cord curb ledge walkway pathway surface ground air
    """.split()
)

# Parts, materials and words that are mostly colours. Leaving them out is no omission.
GO_WITHOUT_SAYING = frozenset(
    "face hair hand arm leg foot wheel engine shadow pattern metal wood brick fabric orange".split()
)
