# Table 4: subcategory guidance alone.
name: guidance
base: distilbert
guidance: 0.01
