# Table 4: length cropping alone.
name: cropping
base: distilbert
crop_probability: 0.2
