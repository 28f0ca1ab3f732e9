import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import safetensors.torch
import torch

from domainlm.errors import InputError
from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import load_base, load_config, load_tokenizer
from domainlm.models.sources import resolve


@pytest.fixture
def folder(tiny_model, tmp_path):
    return shutil.copytree(tiny_model(), tmp_path / "model")


def load(folder):
    return load_base(resolve(str(folder)), choose_hardware("cpu"))


def test_a_pickle_is_never_loaded(folder):
    weights = folder / "model.safetensors"
    torch.save(safetensors.torch.load_file(weights), folder / "pytorch_model.bin")
    weights.unlink()
    with pytest.raises(InputError, match="in safetensors"):
        load(folder)


def test_cut_off_weights_are_named(folder):
    os.truncate(folder / "model.safetensors", 5000)
    with pytest.raises(InputError, match="cannot load its weights"):
        load(folder)


def test_missing_weights_are_not_made_up(folder):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    del weights["model.norm.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match=r"lack model\.norm\.weight"):
        load(folder)


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "gpt2"])
def test_a_missing_tokenizer_is_named(tiny_model, tmp_path, architecture):
    shutil.copytree(tiny_model(architecture), tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(InputError, match="tokenizer"):
        load_tokenizer(resolve(str(tmp_path / "model")))


def test_a_models_own_code_runs_only_when_asked(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    (folder / "own.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "from transformers import PreTrainedConfig\nclass Config(PreTrainedConfig): model_type = 'own'\n"
    )
    with pytest.raises(InputError, match="trust_remote_code=true"):
        load_config(resolve(str(folder)))
    assert not (tmp_path / "ran").exists()
    load_config(resolve(str(folder), trust_remote_code=True))
    assert (tmp_path / "ran").exists()


def test_the_fingerprint_follows_the_content_and_not_the_path(folder, tiny_model):
    assert resolve(str(folder)).fingerprint() == resolve(str(tiny_model())).fingerprint()
    assert resolve(str(folder)).fingerprint() != resolve(str(tiny_model(initializer_range=0.2))).fingerprint()


@pytest.fixture
def hub(tmp_path):
    """Runs Python against a hub on loopback that refuses everything, and gives its output and the paths asked for."""
    asked = []

    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound")
            self.end_headers()

        do_GET = do_HEAD

    def run(code):
        address = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        environment = os.environ | address | {"HF_HOME": str(tmp_path), "HF_TOKEN": ""}
        environment.pop("LOCAL_KERNELS", None)
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True), asked

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield run
        server.shutdown()


def test_a_gated_model_and_an_unknown_one_are_told_apart(hub):
    output, _ = hub("""
from domainlm import InputError
from domainlm.models.sources import resolve
for name in ("owner/gated", "owner/unknown"):
    try: resolve(name)
    except InputError as error: print(error)
""")
    gated, unknown = output.splitlines()
    assert "owner/gated: this model is gated" in gated
    assert "owner/unknown: no such model" in unknown


def test_importing_bitsandbytes_fetches_no_code(hub):
    _, asked = hub("import domainlm.models.loading, bitsandbytes")
    assert asked == []


def test_a_cpu_build_of_torch_beside_an_nvidia_driver_is_reported(tmp_path, monkeypatch):
    Path(tmp_path, "nvidia-smi").touch(0o755)
    warnings = []
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("domainlm.progress.log.warning", warnings.append)
    assert not choose_hardware().is_gpu
    assert "torch is a CPU build" in warnings[0]


@pytest.mark.parametrize(("features", "dtype"), [({"avx2": True}, torch.float32), ({"amx_bf16": True}, torch.bfloat16)])
def test_a_cpu_uses_bfloat16_only_where_it_is_native(monkeypatch, features, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features, raising=False)
    assert choose_hardware("cpu").dtype == dtype
