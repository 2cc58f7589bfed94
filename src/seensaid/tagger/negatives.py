"""The negatives in the robust tagger's softmax over each grid cell: nouns for everyday things.

They make a word's share of a cell mean the same in any vocabulary. Its constants were chosen with them.
"""

NEGATIVE_NOUNS = """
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
