"""Equation 1 of the paper: L_Total = L_CE + λ (L_GH + L_Trans)."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import cross_entropy


def compute_total_loss(
    logits: Tensor, targets: Tensor, weights: Tensor, groups: Sequence[Tensor], guidance: float
) -> Tensor:
    """`weights` has one value per row, and each of `groups` holds class indices."""
    task_loss = (weights * cross_entropy(logits, targets, reduction="none")).mean()
    return task_loss + guidance * sum(compute_group_loss(logits, targets, weights, group) for group in groups)


def compute_group_loss(logits: Tensor, targets: Tensor, weights: Tensor, group: Tensor) -> Tensor:
    """Return the cross-entropy restricted to the rows and logits of `group`, or 0 if it has no rows."""
    is_member, group_targets = (targets[:, None] == group).long().max(dim=1)
    losses = weights * cross_entropy(logits[:, group], group_targets, reduction="none")
    return (is_member * losses).sum() / is_member.sum().clamp(min=1)
