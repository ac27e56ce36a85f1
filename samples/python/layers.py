"""Trains a small network for two steps:  layers.py [--plant]"""

import sys

import torch
from torch import nn


class Gain(nn.Module):  # type: ignore[misc, unused-ignore]
    """Doubles its input. With the planted fault, one element of the second step is tripled."""

    def __init__(self, *, planted: bool) -> None:
        super().__init__()
        self.planted = planted
        self.calls = 0

    def forward(self, data: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        with torch.cuda.nvtx.range("gain"):
            result = data * 2
            result[3, 5:6].mul_(1.5 if self.planted and self.calls == 2 else 1.0)
        return result


def main() -> None:
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    model = nn.Sequential(
        nn.Linear(32, 64),
        nn.LayerNorm(64),
        Gain(planted="--plant" in sys.argv),
        nn.GELU(),
        nn.Dropout(0.1),
        nn.Linear(64, 32),
    ).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    batch, wanted = torch.randn(2, 16, 32, device="cuda")
    for step in range(2):
        with torch.cuda.nvtx.range(f"step {step}"):
            loss = nn.functional.mse_loss(model(batch), wanted)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"loss {loss.item()!r}")


if __name__ == "__main__":
    main()
