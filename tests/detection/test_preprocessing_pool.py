import os
import pickle
import sys

import pytest

from hero_data.detection import predictor
from hero_data.detector import preprocessing_pool
from hero_data.detector.preprocessing_pool import MIN_POOL_CHUNKS, map_chunks
from hero_data.detector.tokenization import Tokenizer
from hero_data.errors import InputError
from tests.tiny import generate_mixed_text


def describe_worker(chunk):
    if chunk < 0:
        raise InputError("negative chunk")
    return chunk, os.getpid(), "torch" in sys.modules


@pytest.mark.parametrize(("chunk_count", "worker_count"), [(0, 2), (1, 2), (MIN_POOL_CHUNKS - 1, 2), (99, 0)])
def test_map_chunks_starts_no_process_for_small_input_or_cpu(chunk_count, worker_count):
    results = map_chunks(describe_worker, range(chunk_count), worker_count)
    assert [result[:2] for result in results] == [(chunk, os.getpid()) for chunk in range(chunk_count)]


def test_map_chunks_yields_worker_results_in_order_until_error():
    results = []
    with pytest.raises(InputError, match="negative chunk"):
        results.extend(map_chunks(describe_worker, [*range(40), -1, 41], 2))
    chunks, pids, torch_imports = zip(*results, strict=True)
    assert chunks == tuple(range(40)) and os.getpid() not in pids and not any(torch_imports)


@pytest.mark.parametrize("model_name", ["model", "span_model"])
def test_detector_gives_same_predictions_with_workers(model_name, request, monkeypatch):
    detector = predictor.Detector(request.getfixturevalue(model_name).directory, device="cpu")
    texts = [generate_mixed_text(("human", count), ("generated", 6))[0] for count in range(12)]
    texts[2:2] = ["", " ", "", "", f"[SEP] {texts[-1]}"]
    monkeypatch.setattr(predictor, "CHUNK_SIZE", 2)
    monkeypatch.setattr(preprocessing_pool, "MIN_POOL_CHUNKS", 4)
    expected = detector.predict(texts)
    detector._scorer.worker_count = 1
    assert detector.predict(texts) == expected and any(prediction.flagged for prediction in expected)


@pytest.mark.parametrize("is_fast", [True, False])
def test_tokenizer_matches_transformers_after_pickling(backbone, tmp_path, is_fast):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)
    tokenizer(["the", "the town"], padding=True, truncation=True, max_length=4)  # saved with the tokenizer
    if not is_fast:
        (tmp_path / "vocab.txt").write_text("\n".join(sorted(tokenizer.vocab, key=tokenizer.vocab.get)))
        tokenizer = transformers.BertJapaneseTokenizer(str(tmp_path / "vocab.txt"))
    tokenizer.save_pretrained(tmp_path)
    texts, copy = (
        ["the [SEP] people of this town", "the", ""],
        pickle.loads(pickle.dumps(Tokenizer(str(tmp_path)))),
    )
    for max_length in (None, 5):
        expected = tokenizer(
            texts, split_special_tokens=True, truncation=bool(max_length), max_length=max_length
        )
        assert [ids.tolist() for ids in copy.encode_texts(texts, max_length)] == expected["input_ids"]
