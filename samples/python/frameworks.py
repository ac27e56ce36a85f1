"""A few deterministic kernels from one framework:  frameworks.py NAME"""

import sys

# Each case imports only its own framework, which takes seconds.


def torch_graph() -> None:
    import torch

    torch.manual_seed(0)
    weights, data = torch.randn(2, 256, 256, device="cuda")
    (data @ weights).relu()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        data.copy_((data @ weights).tanh())
    for _ in range(3):
        graph.replay()
    print(data.sum().item())


def torch_compiled() -> None:
    import torch

    step = torch.compile(lambda data: (data.sin() * 2 + 1).relu())
    print(step(torch.arange(4096.0, device="cuda")).sum().item())


def torch_profiler() -> None:
    import torch

    data = torch.ones(1000, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        total = (data * 3).sum().item()
    print(total, sum(event.device_type.name == "CUDA" for event in profile.events()))


def triton() -> None:
    import torch
    from triton_kernel import add_one

    data = torch.arange(1024.0, device="cuda")
    add_one[(8,)](data, size=128)
    print(data.sum().item())


def jax() -> None:
    import jax
    import jax.numpy as jnp

    print(jax.jit(lambda data: jnp.sort(jnp.sin(data)).cumsum()[100])(jnp.arange(4096.0)))


def cupy() -> None:
    import cupy

    cube = cupy.ElementwiseKernel("float32 x", "float32 y", "y = x * x * x", "cube")
    print(cupy.fft.rfft(cube(cupy.linspace(0, 1, 4096, dtype="float32")))[1])


if __name__ == "__main__":
    cases = (torch_graph, torch_compiled, torch_profiler, triton, jax, cupy)
    {case.__name__: case for case in cases}[sys.argv[1]]()
