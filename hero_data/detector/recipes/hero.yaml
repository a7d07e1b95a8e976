# HERO: subcategory guidance, cropping and three length experts (section 3.1).
name: hero
base: distilbert
guidance: 0.01
crop_probability: 0.2
lengths: [128, 256, 512]
