# LLM-DetectAIve's DeBERTa backbone, fine-tuned on the corpus.
name: llm-detectaive
base: distilbert
backbone: microsoft/deberta-v3-base
learning_rate: 2.0e-5
