# Plain DistilBERT, with one class for each label.
name: distilbert
backbone: distilbert/distilbert-base-uncased
kinds: {}
groups: null
lengths: [512]
