# OpenAI's GPT-2 detector, fine-tuned on the corpus.
name: openai-d
base: distilbert
backbone: openai-community/roberta-base-openai-detector
learning_rate: 2.0e-5
