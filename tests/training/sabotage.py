from pytorch_lightning import Callback


class NanWeights(Callback):
    def on_train_epoch_start(self, trainer, pl_module):
        if trainer.current_epoch == 1:
            pl_module.network.output.sentence.bias.data.fill_(float("nan"))


class Interrupt(Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 15:
            raise KeyboardInterrupt
