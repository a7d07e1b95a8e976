"""A dataset repository on the Hugging Face Hub as an output directory. One commit replaces its result."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx

from hero_data.errors import HeroError, InputError


@dataclass(frozen=True)
class DatasetRepository:
    id: str
    commit: str | None
    file_names: frozenset[str]  # at `commit`

    def commit_files(
        self, directory: str, new_names: Sequence[str], old_names: Collection[str], message: str
    ) -> None:
        """Replace `old_names` with `new_names` from the local `directory`, if `commit` is the head."""
        if foreign_names := self.file_names.intersection(new_names).difference(old_names):
            raise InputError(
                f"{self.id}: `{min(foreign_names)}` was not written by this command, so the repository was "
                "not modified. Move that file, or choose another repository."
            )
        obsolete_names = sorted(self.file_names.intersection(old_names).difference(new_names))
        operations: list[CommitOperation] = [
            *(CommitOperationAdd(name, f"{directory}/{name}") for name in new_names),
            *(CommitOperationDelete(name) for name in obsolete_names),
        ]
        HfApi().create_commit(
            self.id, operations, commit_message=message, repo_type="dataset", parent_commit=self.commit
        )


@contextmanager
def open_dataset_repository(url: str, public: bool) -> Iterator[DatasetRepository]:
    """Create the repository if it does not exist. The Hub's errors in the block become `HeroError`."""
    if not (match := re.fullmatch(r"hf://datasets/([^/@]+/[^/@]+)/?", url)):
        raise InputError(f"{url}: expected hf://datasets/OWNER/NAME, without a revision or a subdirectory.")
    try:
        HfApi().create_repo(match[1], repo_type="dataset", private=not public, exist_ok=True)
        info = HfApi().dataset_info(match[1])
        yield DatasetRepository(match[1], info.sha, frozenset(file.rfilename for file in info.siblings or ()))
    except HFValidationError as error:
        raise InputError(f"{url}: {error}") from error
    except httpx.HTTPError as error:
        is_denied = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403)
        hint = "Run `hf auth login`, or set HF_TOKEN, with write access" if is_denied else "Run it again"
        raise HeroError(f"{url}: the upload failed ({' '.join(str(error).split())}). {hint}.") from error
