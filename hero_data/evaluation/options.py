"""Evaluation and experiment options, from which the commands' flags and the flow's parameters derive."""

from typing import Annotated

from pydantic import Field

from hero_data.detector.options import HUMAN_LABEL_HELP, Device, Limit
from hero_data.detector.recipe import Length, Metric
from hero_data.runtime.config_loader import StrictModel
from hero_data.training.options import Backbone, Epochs, Overwrite, Paper

DEFAULT_SAMPLE_COUNT = 500
SampleCount = Annotated[int, Field(ge=0, description="Bootstrap samples for the intervals.")]
Lengths = Annotated[
    list[Length] | None, Field(description="An input length. Default: HERO's six, except for raid and span.")
]


class EvaluationOptions(StrictModel):
    """The field order is the positional order of the `evaluate-detector` flow's parameters."""

    split: str = Field("test", description="train, validation or test.")
    limit: Limit = None
    allow_trained: bool = Field(False, description="Accept articles that the model was trained on.")
    metric: Metric | None = Field(None, description="The primary metric. Default: the recipe's.")
    human_label: str | None = Field(None, description=HUMAN_LABEL_HELP)
    sources: list[str] | None = Field(None, description="A source to evaluate. Default: all.")
    attacks: bool = Field(True, description="Include the attacked rows.")
    threshold: float | None = Field(None, description="The fixed threshold. Default: from validation rows.")
    lengths: Lengths = None
    samples: SampleCount = DEFAULT_SAMPLE_COUNT
    device: Device = None
    errors: int = Field(5, ge=0, description="Worst errors of each type in the report, with their text.")


class ExperimentOptions(StrictModel):
    off_the_shelf: bool = Field(True, description="Include the experiment's pretrained classifiers.")
    seeds: list[int] | None = Field(None, description="A seed. Default: the experiment's.")
    backbone: Backbone = None
    epochs: Epochs = None
    paper: Paper = False
    limit: Limit = None
    lengths: Lengths = None
    samples: SampleCount = DEFAULT_SAMPLE_COUNT
    device: Device = None
    overwrite: Overwrite = False
