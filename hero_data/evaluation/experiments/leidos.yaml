name: leidos
description: The four Leidos detectors and their baseline, with and without attacks (table 1, figures 1 to 3).
view: raid
recipes: [leidos-bc, leidos-bw, leidos-mc, leidos-mw]
off_the_shelf:
  # Its config names no labels; OpenAI's code reads the second as human.
  - {name: od, model: openai-community/roberta-large-openai-detector, human_label: LABEL_1}
