"""Samples text from a Llama of random weights with transformers."""

import torch
from steady import steady
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
config = LlamaConfig(
    hidden_size=1024, intermediate_size=2816, num_hidden_layers=8, num_attention_heads=16
)
model = LlamaForCausalLM(config).cuda().eval()
prompt = torch.randint(3, config.vocab_size, (8, 64)).cuda()


def sample(tokens: int) -> None:
    text = model.generate(prompt, max_new_tokens=tokens, do_sample=True, top_p=0.9, pad_token_id=0)
    print("tokens", text.numel())


sample(4)
with steady(torch.cuda.nvtx.range_push, torch.cuda.nvtx.range_pop, torch.cuda.synchronize):
    sample(128)
