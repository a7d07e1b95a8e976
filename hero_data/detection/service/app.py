"""The HTTP API of a loaded detector."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field

from hero_data.detection.predictor import Detector, Prediction
from hero_data.detection.service.admission import (
    MAX_PENDING_REQUESTS,
    AdmissionControl,
    create_error_response,
)
from hero_data.detection.service.batching import Batcher
from hero_data.errors import InputError
from hero_data.runtime.config_loader import StrictModel
from hero_data.sources.readers.extraction import extract_text

MAX_BODY_BYTES = 10_000_000
MAX_CHARACTERS = 200_000  # of all the texts of a request
MAX_TEXTS = 256
PAGE_DIRECTORY = Path(__file__).with_name("page")
# FastAPI's default response to an invalid request quotes the input.
INVALID_REQUEST_DETAIL = (
    'Invalid request. /detect takes {"text": "..."}, or {"texts": ["..."]} with 1 to '
    f"{MAX_TEXTS} texts, as application/json in valid Unicode. /detect/file takes a file as the body, "
    "with ?name=FILE_NAME."
)
BINARY_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}

# Any constraint makes pydantic reject a lone surrogate, which a tokenizer cannot encode.
type Text = Annotated[str, Field(min_length=0)]


class TextRequest(StrictModel):
    text: Text


class BatchRequest(StrictModel):
    texts: list[Text] = Field(min_length=1, max_length=MAX_TEXTS, fail_fast=True)


@dataclass(frozen=True, kw_only=True)
class FilePrediction(Prediction):
    text: str  # the extracted text, to which the offsets of `spans` refer


def create_app(detector: Detector, allowed_hosts: Collection[str] = ()) -> FastAPI:
    """Return the ASGI application. It accepts `localhost`, IP addresses and `allowed_hosts` as Host."""
    batcher = Batcher[Prediction](detector.predict)
    extraction_lock = asyncio.Lock()  # so that waiting files do not occupy the threads that `predict` needs

    @asynccontextmanager
    async def run_batcher(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(batcher.process_queue())
        yield
        task.cancel()

    app = FastAPI(
        title="hero-data detector",
        lifespan=run_batcher,
        max_body_size=MAX_BODY_BYTES,
        exception_handlers={RequestValidationError: _reject_invalid_request},
        # The documentation pages load scripts from a CDN, and telemetry can record a request's text.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "exclude": lambda _: True},
    )
    app.middleware("http")(AdmissionControl(allowed_hosts))
    app.frontend("/", directory=PAGE_DIRECTORY, fallback=None)

    async def predict_texts(texts: list[str]) -> list[Prediction]:
        if (count := sum(map(len, texts))) > MAX_CHARACTERS:
            raise HTTPException(413, f"The input has {count:,} characters; the limit is {MAX_CHARACTERS:,}.")
        predictions = await batcher.submit_texts(texts)
        return [replace(prediction, id=str(index)) for index, prediction in enumerate(predictions, 1)]

    @app.post("/detect")
    async def detect_texts(body: TextRequest | BatchRequest) -> Prediction | list[Prediction]:
        """Return a prediction for `text`, or a list of predictions for `texts`."""
        if isinstance(body, BatchRequest):
            return await predict_texts(body.texts)
        return (await predict_texts([body.text]))[0]

    @app.post("/detect/file", openapi_extra=BINARY_BODY)
    async def detect_file(request: Request, name: Annotated[str, Query(max_length=255)]) -> FilePrediction:
        """Return the text of the file in the body, and its prediction. `name`'s suffix gives the format."""
        # Unlike a multipart upload, a raw body is never spooled to a temporary file.
        data = await request.body()
        try:
            async with extraction_lock:
                text = await asyncio.to_thread(extract_text, data, name)
        except InputError as error:
            raise HTTPException(422, str(error)) from error
        return FilePrediction(**vars((await predict_texts([text]))[0]), text=text)

    @app.get("/health")
    async def get_health() -> dict[str, Any]:
        """Return the detector's classes and false-positive rate, and the limits of a request."""
        return {
            "status": "ok",
            "classes": detector.classes,
            "flagged_classes": detector.flagged_classes,
            "fpr": detector.fpr,
            "queued_requests": batcher.queued_request_count,
            "limits": {
                "body_bytes": MAX_BODY_BYTES,
                "characters": MAX_CHARACTERS,
                "texts": MAX_TEXTS,
                "pending_requests": MAX_PENDING_REQUESTS,
            },
        }

    return app


async def _reject_invalid_request(request: Request, error: RequestValidationError) -> Response:
    return create_error_response(422, INVALID_REQUEST_DETAIL)
