# Leidos's binary classifier. The paper specifies no training settings, so these are the defaults.
name: leidos-bc
backbone: distilbert/distilroberta-base
kinds: {generated: machine, edited: machine, translated: machine}
balance_classes: false
train_on_attacks: true
metric: raid
