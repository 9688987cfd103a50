"""The optimiser of the shipped networks' convolutions."""

import torch


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan and others, 2024). torch's own takes no convolutions."""

    def __init__(self, parameters):
        super().__init__(parameters, {"lr": 0})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.1), 0.9).flatten(1)
            update = (update / (update.norm() + 1e-7)).bfloat16()
            for _ in range(5):
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weight.mul_(1 - 0.03 * group["lr"]).sub_(update.view(weight.shape), alpha=group["lr"])
