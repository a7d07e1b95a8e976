"""Sampling parameters, and named sets of them (decoding settings)."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat

from hero_data.runtime.config_loader import Name, StrictModel

# RAID samples from the full distribution, so the model's default truncation is disabled.
_GREEDY = {"temperature": 0, "repetition_penalty": 1}
_SAMPLING = {"temperature": 1, "top_p": 1, "top_k": 0, "min_p": 0, "repetition_penalty": 1}
RAID_GRID: dict[str, dict[str, Any]] = {
    "greedy": _GREEDY,
    "sampling": _SAMPLING,
    "greedy_penalty": _GREEDY | {"repetition_penalty": 1.2},
    "sampling_penalty": _SAMPLING | {"repetition_penalty": 1.2},
}


class Sampling(StrictModel):
    """An unset value takes the model's default."""

    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=0)
    min_p: float | None = Field(default=None, ge=0, le=1)
    repetition_penalty: PositiveFloat | None = None

    def apply_overrides(self, sampling: Sampling) -> Sampling:
        """Return `sampling` with the values that are set here."""
        return sampling.model_copy(update=self.model_dump(exclude={"name"}, exclude_none=True))


class Decoding(Sampling):
    name: Name


def _expand_presets(decodings: Any) -> Any:
    if not isinstance(decodings, str | list | tuple):
        return decodings
    expanded = []
    for decoding in [decodings] if isinstance(decodings, str) else decodings:
        if not isinstance(decoding, str):
            expanded.append(decoding)
        elif names := [name for name in RAID_GRID if decoding in (name, "raid")]:
            expanded += [{"name": name, **RAID_GRID[name]} for name in names]
        else:
            raise ValueError(
                f"unknown decoding setting `{decoding}`; use raid, any of {', '.join(RAID_GRID)}, "
                "or a mapping such as {name: warm, temperature: 0.9}"
            )
    return expanded


Decodings = Annotated[tuple[Decoding, ...], BeforeValidator(_expand_presets)]
