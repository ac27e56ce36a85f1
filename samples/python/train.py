"""Trains a small transformer:  train.py STEPS [--save FOLDER] [--hashes] [--deterministic]"""

import argparse
import contextlib
import sys
import time
from pathlib import Path

import torch
from torch import nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int)
    parser.add_argument("--save", type=Path, help="save the first weight there, under its address")
    parser.add_argument("--hashes", action="store_true", help="use PyTorch's own tensor hashes")
    parser.add_argument("--deterministic", action="store_true", help="repeat bit for bit")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(arguments.deterministic)
    torch.utils.deterministic.fill_uninitialized_memory = False
    layers = [nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True) for _ in range(6)]
    model = nn.Sequential(*layers).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    batch, wanted = torch.randn(2, 16, 256, 512, device="cuda")

    for _ in range(arguments.steps):
        torch.cuda.synchronize()
        start = time.perf_counter()
        with contextlib.ExitStack() as stack:
            if arguments.hashes:
                from torch.utils._debug_mode import DebugMode

                stack.enter_context(DebugMode())
                stack.enter_context(DebugMode.log_tensor_hashes())
            with torch.autocast("cuda", torch.bfloat16):
                loss = nn.functional.mse_loss(model(batch), wanted)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"loss {loss.item()!r}")
        print(f"seconds {time.perf_counter() - start}", file=sys.stderr)
    print(f"reserved {torch.cuda.memory_reserved()}", file=sys.stderr)

    if arguments.save:
        weight = next(model.parameters())
        torch.save(weight.detach().cpu(), arguments.save / f"{weight.data_ptr():#x}")


if __name__ == "__main__":
    main()
