import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_scores():
    folder = Path(__file__).parents[3] / "shared" / "data" / "scores"
    if not folder.is_dir():
        pytest.skip("the shared data is absent")
    return folder


@pytest.fixture
def java():
    if not shutil.which("java"):
        pytest.skip("Java is absent")


@pytest.fixture
def coco_files(tmp_path):
    """Write COCO results and references for images numbered from 101, and return both paths."""

    def write(candidates, references, name="candidates.json", **top_level):
        results = [{"image_id": image, "caption": text} for image, text in enumerate(candidates, 101)]
        pairs = [(image, text) for image, texts in enumerate(references, 101) for text in texts]
        coco = {
            **top_level,
            "images": [{"id": image, "file_name": f"{image}.jpg"} for image, _ in enumerate(references, 101)],
            "annotations": [
                {"id": i, "image_id": image, "caption": text} for i, (image, text) in enumerate(pairs)
            ],
        }
        (tmp_path / name).write_text(json.dumps(results))
        (tmp_path / "references.json").write_text(json.dumps(coco))
        return tmp_path / name, tmp_path / "references.json"

    return write
