"""Build labelled corpora of machine-influenced text, and train detectors on them.

Each name is imported on first access, so that importing the package loads neither torch nor Prefect.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hero_data.corpus.reader import open_corpus as open_corpus
    from hero_data.corpus.verify import verify_corpus as verify_corpus
    from hero_data.detection.files import detect as detect
    from hero_data.detection.predictor import load_detector as load_detector
    from hero_data.detection.recalibration import calibrate_detector as calibrate_detector
    from hero_data.detection.service.server import serve_detector as serve_detector
    from hero_data.detection.submission import write_submission as write_submission
    from hero_data.errors import HeroError as HeroError
    from hero_data.errors import Incomplete as Incomplete
    from hero_data.errors import InputError as InputError
    from hero_data.evaluation.evaluate import evaluate_detector as evaluate_detector
    from hero_data.evaluation.experiment import run_experiment as run_experiment
    from hero_data.manifest.schema import Manifest as Manifest
    from hero_data.manifest.schema import load_manifest as load_manifest
    from hero_data.pipeline.build import build_corpus as build_corpus
    from hero_data.pipeline.export import export_corpus as export_corpus
    from hero_data.pipeline.importing.import_corpus import import_corpus as import_corpus
    from hero_data.pipeline.plan import plan_build as plan_build
    from hero_data.pipeline.preview import preview_build as preview_build
    from hero_data.report.corpus import report_corpus as report_corpus
    from hero_data.sources.read import read_articles as read_articles
    from hero_data.text.homoglyphs import detector_input as detector_input
    from hero_data.training.train import train_detector as train_detector

_MODULES = {
    "HeroError": "errors",
    "Incomplete": "errors",
    "InputError": "errors",
    "Manifest": "manifest.schema",
    "build_corpus": "pipeline.build",
    "calibrate_detector": "detection.recalibration",
    "detect": "detection.files",
    "detector_input": "text.homoglyphs",
    "evaluate_detector": "evaluation.evaluate",
    "export_corpus": "pipeline.export",
    "import_corpus": "pipeline.importing.import_corpus",
    "load_detector": "detection.predictor",
    "load_manifest": "manifest.schema",
    "open_corpus": "corpus.reader",
    "plan_build": "pipeline.plan",
    "preview_build": "pipeline.preview",
    "read_articles": "sources.read",
    "report_corpus": "report.corpus",
    "run_experiment": "evaluation.experiment",
    "serve_detector": "detection.service.server",
    "train_detector": "training.train",
    "verify_corpus": "corpus.verify",
    "write_submission": "detection.submission",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hero_data' has no attribute {name!r}")
    return getattr(import_module(f"hero_data.{_MODULES[name]}"), name)
