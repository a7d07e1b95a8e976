name: baselines
description: HERO against the detectors of tables 1 to 3, each fine-tuned on this corpus.
recipes: [openai-d, openai-d-large, chatgpt-d, llm-detectaive, distilbert, hero]
