# Table 5: plain DistilBERT on the four classes.
name: distilbert-4
base: distilbert
kinds: {generated: generated, edited: paraphrased, translated: translated}
groups: {}
