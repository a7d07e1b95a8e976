# Table 4: one network for the four classes, then one for each group.
name: coarse-to-fine
base: distilbert
coarse_to_fine: true
