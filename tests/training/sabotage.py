from pytorch_lightning import Callback


class NanWeights(Callback):
    def on_train_epoch_start(self, trainer, pl_module):
        if trainer.current_epoch == 1:
            pl_module.network.sentence.bias.data.fill_(float("nan"))
