from hero_data.text.language import (
    LANGUAGE_NAMES,
    LANGUAGE_SAMPLES,
    compute_relative_language_probability,
    detect_language,
)


def test_detect_language_identifies_short_samples():
    assert {code: detect_language(sample[:60]) for code, sample in LANGUAGE_SAMPLES.items()} == {
        code: code for code in LANGUAGE_SAMPLES
    }


def test_language_without_sample_is_identified_on_request():
    text = "Baraza la jiji liliidhinisha bajeti mpya siku ya Jumanne baada ya miezi ya mjadala."
    assert compute_relative_language_probability(text, "sw") == 1
    assert compute_relative_language_probability(LANGUAGE_SAMPLES["en"], "sw") < 0.01


def test_identifier_supports_every_named_language():
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    assert set(LANGUAGE_NAMES) <= set(LanguageIdentifier.from_model_file(MODEL_FILE).nb_classes)
