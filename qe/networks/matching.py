"""How well each token is matched on the other side. The head learns what to make of that."""

import torch
from torch import Tensor
from torch.nn import functional

from qe.networks.pairs import CONTROL, SOURCE, TRANSLATION, PairBatch

MATCH_FEATURES = 6


@torch.no_grad()
def match_features(states: Tensor, batch: PairBatch) -> Tensor:
    """(tokens, hidden), standardised -> (tokens, MATCH_FEATURES), each of about unit size.

    Frozen layers keep too little of a token's identity to tell 1987 from 1978, and attention can't
    count. So each token is told: whether the other side has the same token, and the same pair of
    tokens; whether it repeats a pair on its own side; its cosine to the nearest token of the other
    side; how far it is from being such a token's own nearest; and the sides' ratio of lengths.
    """
    packing = batch.packing
    ids = packing.pad(batch.ids)
    sides = packing.pad(batch.sides).masked_fill(~packing.mask, CONTROL)
    is_text = sides != CONTROL
    both_text = is_text[:, :, None] & is_text[:, None, :]  # (windows, longest, longest)
    same_side = sides[:, :, None] == sides[:, None, :]
    across, within = both_text & ~same_side, both_text & same_side

    same = ids[:, :, None] == ids[:, None, :]
    same_pair = same & same.roll((1, 1), (1, 2))
    with torch.autocast(states.device.type, enabled=False):
        directions = packing.pad(functional.normalize(states, dim=1))
        cosines = (directions @ directions.mT).clamp(min=0) * across
    nearest = cosines.amax(2)
    shortfall = (nearest[:, None, :] - cosines).masked_fill(~across, 1).amin(2)
    source, translation = ((sides == side).sum(1, keepdim=True) for side in (SOURCE, TRANSLATION))
    columns = (
        (same & across).any(2),
        (same_pair & across).any(2),
        (same_pair & within).tril(-1).any(2),
        5 * nearest - 2,
        5 * shortfall.clamp(max=0.5),
        3 * ((translation + 1) / (source + 1)).log().clamp(-1.5, 1.5).expand_as(ids),
    )
    return packing.pack(torch.stack([column * is_text for column in columns], dim=2).float())
