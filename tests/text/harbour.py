"""A short article, a faithful rewrite with the same sentence order, and unrelated sentences."""

REFERENCE = [
    "The town of Eske will rebuild its harbour wall after 2 storms broke it last winter.",
    "Engineers expect the repairs to cost 14 million pounds.",
    "Fishermen have moored their 35 boats in a neighbouring port since January.",
    "The mayor promised that local taxes would not rise to pay for the project.",
    "A survey found that seals now rest on the fallen stones.",
    "Work starts in May and should take 18 months.",
]
REWRITE = [
    "After two storms wrecked it last winter, Eske's harbour wall is to be rebuilt.",
    "According to engineers, the cost of repairs will be £14m.",
    "Since January, the 35 boats of the fishermen have been moored at a nearby port.",
    "Local taxes will not go up to fund the project, the mayor pledged.",
    "Seals are resting on the stones that fell, a survey shows.",
    "The work, which should take eighteen months, begins in May.",
]
UNRELATED = [
    "A young goalkeeper became the hero of the cup final.",
    "She saved every penalty in front of a roaring crowd.",
    "Her coach called it a performance for the ages.",
    "Bread needs flour, water, salt and patience.",
    "Knead the dough until it turns smooth and elastic.",
    "Jupiter is larger than all other planets combined.",
    "Its red spot is visible through a small telescope.",
    "The violinist played a sonata from memory.",
    "Critics praised her warm tone.",
    "Nobody could remember a longer ovation.",
]
