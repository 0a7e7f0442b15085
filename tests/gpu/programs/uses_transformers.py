"""Generates text with random weights, and prints each line that PyTorch itself says waited."""

import warnings

import torch
from transformers import LlamaConfig, LlamaForCausalLM

config = LlamaConfig(
    vocab_size=1000,
    hidden_size=128,
    intermediate_size=256,
    num_hidden_layers=2,
    num_attention_heads=4,
    pad_token_id=0,
)
model = LlamaForCausalLM(config).cuda().eval()
prompt = torch.randint(3, 1000, (2, 8), device="cuda")
torch.cuda.set_sync_debug_mode("warn")
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    model.generate(prompt, max_new_tokens=8, do_sample=False)
    model.generate(prompt, max_new_tokens=8, do_sample=True, top_k=20, top_p=0.9)
    model.generate(prompt, max_new_tokens=8, num_beams=2)
for place in sorted({f"{w.filename}:{w.lineno}" for w in caught if "synchroniz" in str(w.message)}):
    print(place)
