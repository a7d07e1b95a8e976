name: ablation
description: What each part of HERO adds to plain DistilBERT (table 4).
recipes: [distilbert, coarse-to-fine, guidance, cropping, specialists, hero]
