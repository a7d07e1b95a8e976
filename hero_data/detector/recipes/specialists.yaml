# Table 4: length experts alone.
name: specialists
base: distilbert
lengths: [128, 256, 512]
