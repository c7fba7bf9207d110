"""A Triton kernel that is loaded only after PyTorch's libraries have loaded much code."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_one(values, size: tl.constexpr):
    places = values + tl.arange(0, size)
    tl.store(places, tl.load(places) + 1)


for kind in torch.float32, torch.bfloat16:
    images = torch.randn(8, 64, 32, 32, device="cuda", dtype=kind)
    features = torch.nn.functional.conv2d(images, images[:, :, :3, :3]).relu().softmax(1).flatten(1)
    (features @ features.T).cumsum(0).sort().values.var().argmax().item()
values = torch.zeros(1024, device="cuda")
add_one[(1,)](values, 1024)
print(values.cpu().unique().tolist())
