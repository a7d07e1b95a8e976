# The ChatGPT detector of Guo et al., fine-tuned on the corpus.
name: chatgpt-d
base: distilbert
backbone: Hello-SimpleAI/chatgpt-detector-roberta
learning_rate: 2.0e-5
