"""A third-party classifier, from the Hub or a directory, as a model with the classes human and machine."""

import re
from pathlib import Path

import pyarrow as pa

from hero_data.detector import artifact
from hero_data.detector.artifact import Model, ModelMetadata, Network
from hero_data.detector.calibration import CALIBRATION_SCHEMA
from hero_data.detector.recipe import load_bundled_recipe
from hero_data.errors import InputError
from hero_data.labels import HUMAN, MACHINE
from hero_data.runtime.hub import fetch_file
from hero_data.runtime.storage import Location, compute_checksum, compute_digest, resolve_location

_HUB_NAME_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUMAN_LABEL_PATTERN = re.compile(r"human(?:[ _-]?(?:written|produced|generated))?|real", re.IGNORECASE)


class PretrainedClassifier(Model):
    def read_table(self, file_name: str) -> pa.Table:
        """Return an empty table: the training and validation rows are unknown."""
        if file_name == artifact.ARTICLES_FILE:
            return pa.table({"source_id": [], "split": []})
        return CALIBRATION_SCHEMA.empty_table()

    def locate_network(self, network: Network) -> str:
        return self.metadata.recipe.backbone


def open_detector(location: Location, human_label: str | None = None) -> Model:
    """Open a model that `train` wrote, or a transformers classifier in a directory or on the Hub."""
    directory, name = artifact.resolve_model_directory(location), str(location)
    if (directory / "config.json").is_file() and not (directory / artifact.METADATA_FILE).exists():
        checksums = [compute_checksum(resolve_location(p)) for p in sorted(directory.glob("*.safetensors"))]
        return _open_classifier(str(directory), compute_digest(checksums), human_label)
    # A mistyped path under an existing local directory is not sent to the Hub.
    if _HUB_NAME_PATTERN.fullmatch(name) and not directory.parent.exists():
        try:
            config_path = fetch_file(name, "config.json")
        except InputError as error:
            raise InputError(f"{name}: no such directory, and the download failed. {error}") from error
        return _open_classifier(name, config_path.parent.name if config_path else "", human_label)
    model = artifact.open_model(location)
    if human_label:
        raise InputError(f"{location}: this model stores its classes. Omit --human-label.")
    return model


def _open_classifier(name: str, revision: str, human_label: str | None) -> PretrainedClassifier:
    artifact.require_torch()
    from hero_data.detector.encoder import get_max_input_length, has_classification_head, load_encoder_config

    config = load_encoder_config(name)
    labels = [config.id2label[index] for index in range(config.num_labels)]
    if not has_classification_head(config) or len(set(labels)) < max(2, len(labels)):
        raise InputError(
            f"{name}: not a sequence classifier with two or more distinct labels. "
            "To fine-tune it, pass it to `hero-data train` as --backbone."
        )
    human_label = _find_human_label(name, labels, human_label)
    length = min(512, get_max_input_length(config))
    outputs = {label: [HUMAN if label == human_label else MACHINE] for label in labels}
    overrides = {"name": name, "backbone": name, "lengths": [length]}
    metadata = ModelMetadata(
        run_digest=compute_digest(name, revision, human_label),
        recipe=load_bundled_recipe("leidos-bc").resolve_labels().model_copy(update=overrides),
        seed=0,
        limit=None,
        classes=[HUMAN, MACHINE],
        networks=[Network(directory_name="", length=length, outputs=outputs)],
        corpus=None,
        device="unknown",
        versions={},
    )
    return PretrainedClassifier(Path(name), metadata)


def _find_human_label(name: str, labels: list[str], requested: str | None) -> str:
    """Never infer the label from its index: in OpenAI's detectors it is the second."""
    if requested:
        matches = [label for i, label in enumerate(labels) if requested.lower() in (label.lower(), str(i))]
    else:
        matches = [label for label in labels if _HUMAN_LABEL_PATTERN.fullmatch(label)]
    if len(matches) != 1:
        cause = f"has no label `{requested}`" if requested else "its config does not identify the human label"
        raise InputError(f"{name}: {cause}. Pass one of {', '.join(labels)} as --human-label.")
    return matches[0]
