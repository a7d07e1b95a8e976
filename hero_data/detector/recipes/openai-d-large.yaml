# The larger of OpenAI's GPT-2 detectors, fine-tuned on the corpus.
name: openai-d-large
base: distilbert
backbone: openai-community/roberta-large-openai-detector
learning_rate: 1.0e-5
