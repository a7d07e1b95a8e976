# One encoder that labels every token as human or machine, and so locates the machine text.
name: span
backbone: answerdotai/ModernBERT-base
head: token
kinds: {generated: machine, edited: machine, translated: machine}
train_on_attacks: true
lengths: [512]
splice_ratio: 1
epochs: 1
batch_size: 16
