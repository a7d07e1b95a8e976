"""Files of a model on the Hugging Face Hub or in a local directory."""

from pathlib import Path

from huggingface_hub import _CACHED_NO_EXIST, errors, hf_hub_download, try_to_load_from_cache

from hero_data.errors import InputError


def fetch_file(repository: str, name: str, revision: str | None = None) -> Path | None:
    """Return the local path of the file `name`, or None if `repository` does not contain it."""
    if Path(repository).is_absolute():
        if not Path(repository).is_dir():
            raise InputError(f"{repository}: no such directory. Correct `model` or `tokenizer`.")
        return path if (path := Path(repository, name)).is_file() else None
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError as error:
        raise InputError(
            f"{repository}: this model is gated. Request access at https://huggingface.co/{repository}, "
            "then run `hf auth login` or set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InputError(f"{repository}: has no revision `{revision}`. Correct `revision`.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{repository}: no such model on the Hugging Face Hub. Check the name. A local path starts "
            "with ./, and a private model needs HF_TOKEN."
        ) from error
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        cause = error.__cause__
        # A mirror returns a 404 without the Hub's error code. Offline, only the cache records missing files.
        if name != "config.json" and (
            (isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404)
            or isinstance(cause, errors.OfflineModeIsEnabled)
            or try_to_load_from_cache(repository, name, revision=revision) is _CACHED_NO_EXIST
        ):
            return None
        raise InputError(
            f"{repository}: cannot download {name} from the Hugging Face Hub "
            f"({str(cause or error).strip().splitlines()[0]}). Check the name and the network; a gated model "
            "needs access and HF_TOKEN."
        ) from error
