"""The paper's classes, spelled out so that tests do not take their expected values from the task file."""

PIVOT_LANGUAGES = ("zh", "ru", "es", "fr")
HUMAN, PARAPHRASED = "human", "paraphrased"
TRANSLATED = tuple(f"translated_{code}" for code in PIVOT_LANGUAGES)
LABELS = (HUMAN, "generated", "humanized", PARAPHRASED, *TRANSLATED)
