"""Real architectures with random weights. They cost what the real ones do, and need no download."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

_SIZES = "num_hidden_layers hidden_size intermediate_size num_attention_heads num_key_value_heads vocab_size"
SHAPES = {
    "smollm2-135m": ("llama", (30, 576, 1536, 9, 3, 49_152), {"tie_word_embeddings": True}),
    "smollm2-360m": ("llama", (32, 960, 2560, 15, 5, 49_152), {"tie_word_embeddings": True}),
    # SmolLM2's shape, in an architecture that takes the plain path.
    "granite-135m": ("granite", (30, 576, 1536, 9, 3, 49_152), {"tie_word_embeddings": True}),
    "llama-3.1-8b": ("llama", (32, 4096, 14_336, 32, 8, 128_256), {}),
    "qwen3-8b": ("qwen3", (36, 4096, 12_288, 32, 8, 151_936), {"head_dim": 128}),
}


def save_random_model(name, data, folder):
    """Write the model, with a tokenizer trained on `data`. Its own process builds it, and gives the memory back."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(_save, name, data, folder).result()
    return folder


def _save(name, data, folder):
    import torch
    from tokenizers import ByteLevelBPETokenizer, Tokenizer
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    family, sizes, rest = SHAPES[name]
    config = AutoConfig.for_model(
        family, **dict(zip(_SIZES.split(), sizes, strict=True)), **rest, max_position_embeddings=8192
    )
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    learnt = ByteLevelBPETokenizer()
    texts = (path.read_text(errors="replace") for path in data.rglob("*.txt"))
    learnt.train_from_iterator(texts, config.vocab_size, show_progress=False, special_tokens=["</s>"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(learnt.to_str()), eos_token="</s>")
    tokenizer.save_pretrained(folder)
