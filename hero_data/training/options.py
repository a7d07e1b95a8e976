"""Training options, from which the flags of `hero-data train` and the flow's parameters derive."""

from typing import Annotated

from pydantic import Field

from hero_data.detector.options import Device, Limit
from hero_data.runtime.config_loader import StrictModel

Backbone = Annotated[str | None, Field(description="An encoder's Hub name or directory.")]
Epochs = Annotated[int | None, Field(ge=1, description="Default: the recipe's, which is 3.")]
Paper = Annotated[bool, Field(description="Train with the paper's exact settings, which are slower.")]
Overwrite = Annotated[bool, Field(description="Replace a model with a different corpus or settings.")]


class TrainingOptions(StrictModel):
    """The field order is the positional order of the `train-detector` flow's parameters."""

    backbone: Backbone = None
    epochs: Epochs = None
    limit: Limit = None
    seed: int = Field(0, description="Seeds the new weights, the batch order, the crops and dropout.")
    paper: Paper = False
    overwrite: Overwrite = False
    batch_size: int | None = Field(None, ge=1, description="Default: the recipe's, scaled up on a GPU.")
    learning_rate: float | None = Field(None, description="Default: the recipe's.")
    device: Device = None
    processes: int = Field(1, ge=1, description="Train on this many GPUs, with one process for each.")
