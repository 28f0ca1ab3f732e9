"""One timed run of another trainer. training_speed.py starts it in that trainer's own environment.

Each peer gets its best case: bfloat16, full rows with no padding, fused AdamW, and no activation checkpointing.
"""

import json
import os
import re
import sys
import time
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

work = SimpleNamespace(**json.loads(sys.argv[1]))
if work.peer == "unsloth":
    os.environ["UNSLOTH_DISABLE_STATISTICS"] = "1"
    import unsloth  # It has to be imported before the libraries that it changes.

import peft  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402

GPU = torch.cuda.is_available()
times = []


def tick():
    if GPU:
        torch.cuda.synchronize()
    times.append(time.perf_counter())


def read_rows(tokenizer):
    """[steps × rows, length], going round the data again if it is short."""
    wanted, ids = work.steps * work.rows * work.sequence_length, []
    for path in sorted(Path(work.data).rglob("*.txt")):
        if len(ids) < wanted:
            ids += tokenizer(path.read_text(errors="replace"), verbose=False).input_ids
    return torch.tensor((ids * (wanted // len(ids) + 1))[:wanted]).view(-1, work.sequence_length)


def load_model():
    four_bit, lora = work.method == "qlora", {"r": work.rank, "lora_alpha": 2 * work.rank}
    if work.peer == "unsloth":
        loader = unsloth.FastLanguageModel
        model, _ = loader.from_pretrained(work.model, work.sequence_length, torch.bfloat16, load_in_4bit=four_bit)
        return loader.get_peft_model(model, **lora, use_gradient_checkpointing=False)
    nf4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": torch.bfloat16}
    options = {"quantization_config": transformers.BitsAndBytesConfig(**nf4)} if four_bit else {}
    model = transformers.AutoModelForCausalLM.from_pretrained(
        work.model, dtype=torch.bfloat16, device_map="cuda" if GPU else "cpu", **options
    )
    return peft.get_peft_model(model, peft.LoraConfig(**lora, target_modules="all-linear", task_type="CAUSAL_LM"))


def plain_loop(model, rows):
    optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 2e-4, fused=True)
    model.train()
    tick()
    for batch in rows.to(model.device).split(work.rows):
        model(input_ids=batch, labels=batch, use_cache=False).loss.backward()
        torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
        optimiser.step()
        optimiser.zero_grad()
        tick()


def sft_trainer(model, rows, tokenizer):
    import datasets
    import trl

    class Clock(transformers.TrainerCallback):
        on_train_begin = on_step_end = lambda *_, **__: tick()

    settings = trl.SFTConfig(
        "peer",
        max_steps=work.steps,
        per_device_train_batch_size=work.rows,
        gradient_accumulation_steps=1,
        gradient_checkpointing=False,
        max_length=work.sequence_length,
        learning_rate=2e-4,
        optim="adamw_torch_fused",
        bf16=True,
        use_cpu=not GPU,
        report_to="none",
        save_strategy="no",
    )
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    data = datasets.Dataset.from_dict({"input_ids": rows.tolist()})
    trl.SFTTrainer(model, settings, train_dataset=data, processing_class=tokenizer, callbacks=[Clock()]).train()


tokenizer = transformers.AutoTokenizer.from_pretrained(work.model)
if work.peer == "peft":
    plain_loop(load_model(), read_rows(tokenizer))
else:
    sft_trainer(load_model(), read_rows(tokenizer), tokenizer)
# getrusage would also count the peak of the process that started this one.
most_resident = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
peak = torch.cuda.max_memory_allocated() if GPU else most_resident
print(json.dumps({"seconds": [end - start for start, end in pairwise(times)], "peak_memory_bytes": peak}))
