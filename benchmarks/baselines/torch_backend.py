"""PyTorch: tensors in memory with no DataLoader, fused SGD, denormals flushed."""

from math import ceil
from typing import Any

import torch
from torch import nn
from torch.nn.functional import conv2d, cross_entropy, linear

from benchmarks import baselines as config
from helpers.convnet import initial_model

torch.set_flush_denormal(True)


def _apply_step(model: Any, optimiser: Any, x: Any, y: Any) -> None:
    optimiser.zero_grad()
    cross_entropy(model(x), y).backward()
    optimiser.step()


def _get_params(model: Any) -> list[Any]:
    return [w.detach().numpy().T for w in model.parameters()]


def prepare_softmax(train: Any, valid: Any) -> config.TimedRun:
    x, y, valid_x, valid_y = map(torch.from_numpy, [*train, *valid])
    batch_size = config.SOFTMAX_BATCH_SIZE
    batches = list(zip(x.split(batch_size), y.split(batch_size), strict=True))

    def run_training() -> Any:
        model, errors = nn.Linear(784, 10), []
        for w in model.parameters():
            nn.init.zeros_(w)
        optimiser = torch.optim.SGD(
            model.parameters(), config.SOFTMAX_LEARNING_RATE, fused=True
        )
        for _ in range(config.SOFTMAX_EPOCHS):
            for batch in batches:
                _apply_step(model, optimiser, *batch)
            with torch.inference_mode():
                errors.append(
                    (model(valid_x).argmax(1) != valid_y).float().mean().item()
                )
        return _get_params(model), errors

    return run_training


def prepare_network(train: Any, valid: Any) -> config.TimedRun:
    x, y = map(torch.from_numpy, train)

    def run_training() -> Any:
        torch.manual_seed(0)
        hidden_layer = nn.Linear(784, config.HIDDEN_UNITS)
        output_layer = nn.Linear(config.HIDDEN_UNITS, 10)
        for layer in [hidden_layer, output_layer]:
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
        model = nn.Sequential(hidden_layer, nn.ReLU(inplace=True), output_layer)
        optimiser = torch.optim.SGD(
            model.parameters(), config.LEARNING_RATE, config.MOMENTUM, fused=True
        )
        for _ in range(config.EPOCHS):
            for rows in torch.randperm(len(x)).split(config.BATCH_SIZE):
                _apply_step(model, optimiser, x.index_select(0, rows), y[rows])
        return _get_params(model), []

    return run_training


def prepare_convnet(train: Any, valid: Any) -> config.TimedRun:
    """Use the channels-last memory format, which is faster."""
    x, y = map(torch.from_numpy, train)
    step_count = config.CONV_EPOCHS * ceil(len(y) / config.BATCH_SIZE)
    to_torch_axes = {4: (3, 2, 0, 1), 2: (1, 0), 1: (0,)}
    from_torch_axes = {4: (2, 3, 1, 0), 2: (1, 0), 1: (0,)}

    def run_training() -> Any:
        torch.manual_seed(0)
        initial_weights = [torch.tensor(w).float() for w in initial_model().params]
        params = [
            w.permute(to_torch_axes[w.ndim]).contiguous() for w in initial_weights
        ]
        params[:4:2] = [w.to(memory_format=torch.channels_last) for w in params[:4:2]]
        F1, b1, F2, b2, W3, b3, W4, b4 = (w.requires_grad_() for w in params)

        def compute_logits(a: Any) -> Any:
            a = conv2d(a.view(-1, 28, 28, 1).permute(0, 3, 1, 2), F1, b1, 2).relu_()
            a = conv2d(a, F2, b2, 2).relu_().permute(0, 2, 3, 1).flatten(1)
            return linear(linear(a, W3, b3).relu_(), W4, b4)

        groups: Any = [
            {"params": params[::2]},
            {"params": params[1::2], "weight_decay": 0},
        ]
        adam = torch.optim.AdamW(
            groups,
            config.CONV_LEARNING_RATE,
            weight_decay=config.CONV_WEIGHT_DECAY,
            fused=True,
        )
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            adam, lambda t: 1 - t / step_count
        )
        for _ in range(config.CONV_EPOCHS):
            for rows in torch.randperm(len(x)).split(config.BATCH_SIZE):
                _apply_step(compute_logits, adam, x.index_select(0, rows), y[rows])
                scheduler.step()
        return [w.detach().permute(from_torch_axes[w.ndim]).numpy() for w in params], []

    return run_training


def train_to_one_percent(train: Any, test: Any) -> float:
    """Train PyTorch's MNIST example until the test error is <= 1%, and return it."""
    torch.manual_seed(1)
    x, y, test_x, test_y = map(torch.from_numpy, [*train, *test])
    x, test_x = (((a - 0.1307) / 0.3081).view(-1, 1, 28, 28) for a in [x, test_x])
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(),
        nn.MaxPool2d(2), nn.Dropout(0.25), nn.Flatten(),
        nn.Linear(9216, 128), nn.ReLU(), nn.Dropout(0.5), nn.Linear(128, 10),
    )  # fmt: skip
    optimiser = torch.optim.Adadelta(model.parameters())
    for epoch in range(14):
        optimiser.param_groups[0]["lr"] = 0.7**epoch
        for rows in torch.randperm(len(x)).split(64):
            _apply_step(model.train(), optimiser, x[rows], y[rows])
        with torch.inference_mode():
            Z = torch.cat([model.eval()(batch) for batch in test_x.split(1000)])
        if (error := int((Z.argmax(1) != test_y).sum()) / len(Z)) <= 0.01:
            break
    return error
