from math import log

import pytest

torch = pytest.importorskip("torch", reason="requires the `train` extra")

from hero_data.training.loss import compute_group_loss, compute_total_loss  # noqa: E402

GH, TRANSLATED = torch.tensor([1, 2]), torch.tensor([4, 5, 6, 7])
# Each row sums to 20, so the softmax of its logarithm is the row divided by 20.
ODDS = [
    [10, 2, 2, 2, 1, 1, 1, 1],
    [2, 9, 3, 2, 1, 1, 1, 1],
    [4, 2, 2, 2, 1, 5, 2, 2],
    [2, 6, 6, 2, 1, 1, 1, 1],
]
TARGETS = torch.tensor([0, 1, 5, 2])


def create_logits():
    return torch.tensor(ODDS, dtype=torch.float64).log().requires_grad_()


def test_total_loss_matches_manual_calculation():
    task = -(log(10 / 20) + log(9 / 20) + log(5 / 20) + log(6 / 20)) / 4
    gh, translated = -(log(9 / 12) + log(6 / 12)) / 2, -log(5 / 10)
    loss = compute_total_loss(create_logits(), TARGETS, torch.ones(4), [GH, TRANSLATED], 0.01)
    assert loss.item() == pytest.approx(task + 0.01 * (gh + translated))


def test_total_loss_ignores_group_without_rows():
    loss = compute_total_loss(create_logits()[:2], TARGETS[:2], torch.ones(2), [GH, TRANSLATED], 0.01)
    assert loss.item() == pytest.approx(-(log(10 / 20) + log(9 / 20)) / 2 - 0.01 * log(9 / 12))


def test_total_loss_scales_with_row_weights():
    loss = compute_total_loss(create_logits()[:2], TARGETS[:2], torch.tensor([0.5, 3]), [GH], 1)
    assert loss.item() == pytest.approx(-(0.5 * log(10 / 20) + 3 * log(9 / 20)) / 2 - 3 * log(9 / 12))


@pytest.mark.parametrize(("group", "rows"), [(GH, [1, 3]), (TRANSLATED, [2])])
def test_group_loss_has_gradient_only_within_group(group, rows):
    values = create_logits()
    compute_group_loss(values, TARGETS, torch.ones(4), group).backward()
    assert values.grad.nonzero().tolist() == [[row, column] for row in rows for column in group.tolist()]
