name: leidos-cross-domain
description: The best Leidos detector on the domains and generators of another corpus (table 2, figure 4).
view: raid
needs_test_corpus: true
recipes: [leidos-mw]
