import torch
from pytorch_lightning import LightningModule


class Mean(LightningModule):
    """A researcher's module that uses nothing of ours: it learns the mean score."""

    def __init__(self):
        super().__init__()
        self.mean = torch.nn.Parameter(torch.tensor(0.0))

    def training_step(self, batch, index):
        return (self.mean - torch.tensor([row.score for row in batch.segments])).abs().mean()

    def validation_step(self, batch, index):
        self.log("val/objective", -self.training_step(batch, index), batch_size=1)

    def test_step(self, batch, index):
        self.log("test/error", self.training_step(batch, index), batch_size=1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=5)
