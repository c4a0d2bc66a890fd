"""The real embedding model, in a scratch home. It is fetched once, by name, into the Hugging Face cache."""

import os
import shutil
from pathlib import Path

import pytest

MODEL = "Xenova/all-MiniLM-L6-v2"
FOLDER = ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
FILES = (
    "config.json",
    "onnx/model.onnx",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "vocab.txt",
)


def put_model_in(home):
    """Put the model's files where MemPalace looks for them in a home folder."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    (folder := Path(home, FOLDER)).mkdir(parents=True, exist_ok=True)
    for name in FILES:
        shutil.copy(try_to_load_from_cache(MODEL, name) or hf_hub_download(MODEL, name), folder / Path(name).name)


def home_variables(home):
    """Return the variables that make a folder the home, on any system."""
    return {"HOME": str(home), "USERPROFILE": str(home)}


def move_home(folder):
    """Make an empty folder the home, so that nothing depends on whether this machine has the model's files."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    os.environ.setdefault("HF_HOME", str(Path(cache, "huggingface")))  # downloads keep their usual cache
    os.environ.update(home_variables(folder))


@pytest.fixture(scope="session")
def model_home(tmp_path_factory):
    """A home folder that holds the real model. With REQUIRE_MODEL=1, a model that cannot be had is a failure."""
    home = tmp_path_factory.mktemp("model-home")
    try:
        put_model_in(home)
    except Exception as error:  # the client raises many kinds, by what is wrong with the network
        give_up = pytest.fail if os.environ.get("REQUIRE_MODEL") == "1" else pytest.skip
        give_up(f"the model {MODEL} cannot be fetched: {error}")
    return home


@pytest.fixture
def with_model(model_home, monkeypatch):
    """Make `model_home` the home of this test, and of the commands that it runs."""
    for name, value in home_variables(model_home).items():
        monkeypatch.setenv(name, value)
    return model_home
