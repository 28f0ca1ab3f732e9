"""One run of TRL on given batches. stages_trl.py starts it in TRL's own environment.

It has fused AdamW and no activation checkpointing. It pads each batch, as its packing needs flash attention.
"""

import json
import sys
import time
from itertools import accumulate, pairwise
from pathlib import Path
from types import SimpleNamespace

import datasets
import peft
import torch
import transformers
import trl

work = SimpleNamespace(**json.loads(Path(sys.argv[1]).read_text()))
tokenizer = transformers.AutoTokenizer.from_pretrained(work.model)
is_reward = work.objective == "reward"
times = []


def as_row(question, *replies):
    asked = [{"role": "user", "content": question}]
    if is_reward:
        # The score is read at the reply's last token. Given messages, TRL would read it past the end of the turn.
        wholes = ([*asked, {"role": "assistant", "content": reply}] for reply in replies)
        tokens = (tokenizer.apply_chat_template(w, continue_final_message=True, return_dict=False) for w in wholes)
        return dict(zip(["chosen_ids", "rejected_ids"], tokens, strict=True))
    # As text, a reply ends with its EOS. As messages, TRL would also put loss on the line break that follows that.
    prompt = tokenizer.apply_chat_template(asked, tokenize=False, add_generation_prompt=True)
    names = ["completion"] if work.objective == "instruct" else ["chosen", "rejected"]
    return {"prompt": prompt, **dict(zip(names, replies, strict=True))}


class Clock(transformers.TrainerCallback):
    def on_step_end(self, *_, **__):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter())

    on_train_begin = on_step_end


dtype = getattr(torch, work.precision)
if is_reward:
    base = transformers.AutoModelForSequenceClassification.from_pretrained(work.model, dtype=dtype, num_labels=1)
    torch.nn.init.zeros_(base.score.weight)
else:
    base = transformers.AutoModelForCausalLM.from_pretrained(work.model, dtype=dtype)
torch.manual_seed(0)
lora = peft.LoraConfig(
    r=16, lora_alpha=32, target_modules="all-linear", task_type="SEQ_CLS" if is_reward else "CAUSAL_LM"
)
model = peft.get_peft_model(base, lora)

name = {"instruct": "SFT", "prefer": "DPO", "reward": "Reward"}[work.objective]
settings = getattr(trl, f"{name}Config")(
    "peer",
    max_steps=len(work.batches),
    gradient_checkpointing=False,
    bf16=work.precision == "bfloat16",
    use_cpu=not torch.cuda.is_available(),
    logging_steps=1,
    report_to="none",
    save_strategy="no",
)


class SameBatches(getattr(trl, f"{name}Trainer")):
    def get_train_dataloader(self):
        bounds = pairwise(accumulate(map(len, work.batches), initial=0))
        order = [list(range(*bound)) for bound in bounds]
        return torch.utils.data.DataLoader(self.train_dataset, batch_sampler=order, collate_fn=self.data_collator)


optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1, weight_decay=0, fused=True)
rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: [*work.rates, 0][step])
trainer = SameBatches(
    model=model,
    args=settings,
    train_dataset=datasets.Dataset.from_list([as_row(*row) for batch in work.batches for row in batch]),
    processing_class=tokenizer,
    optimizers=(optimiser, rates),
    callbacks=[Clock()],
)
trainer.train()
masks = torch.cat([batch["attention_mask"].flatten() for batch in trainer.get_train_dataloader()])
result = {
    "losses": [line["loss"] for line in trainer.state.log_history if "loss" in line],
    "seconds": [end - start for start, end in pairwise(times)],
    "padding": 1 - masks.float().mean().item(),
}
print(json.dumps(result))
