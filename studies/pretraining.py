"""How much pre-training does a ViT need to catch up with a ResNet?"""

from pathlib import Path

from studies.curves import Curves
from studies.sweeping import sweep

# Fashion-MNIST's classes with even numbers, and those with odd ones.
FIRST_HALF = "data.only_labels=[t-shirt,pullover,coat,shirt,bag]"
SECOND_HALF = "data.only_labels=[trouser,dress,sandal,sneaker,ankle boot]"
# The last model is kept: choosing one on thousands of validation images would be no few-shot learning.
FEW_IMAGES = [
    *("data=fashion_mnist", SECOND_HALF, "data.limit=50", "data.batch_size=25", "data.val_share=0.02"),
    *("trainer.max_steps=60", "trainer.check_val_every_n_epoch=1000", "optimizer.lr=1e-3", "seed=1,2"),
]


def run(folder: Path) -> list[Curves]:
    """Pre-train for equally many steps on more and more images, then fine-tune on 50 of other classes."""
    curves = Curves("pre-training images", "test accuracy after 50 images, %")
    pretraining = ["data=fashion_mnist", FIRST_HALF, "data.limit=270,2700,27000", "data.val_share=0.02"]
    pretraining += ["trainer.max_steps=420", "trainer.check_val_every_n_epoch=null", "trainer.val_check_interval=140"]
    for model in ("vit", "resnet"):
        starts = {0: "init=null"}
        for source in sweep(folder / model / "pretrained", f"model={model}", *pretraining):
            starts[source.config["data"]["limit"]] = f"init={source.dir}"
        for images, start in starts.items():
            for trial in sweep(folder / model / f"after_{images}", f"model={model}", start, *FEW_IMAGES):
                curves.add(model, f"{images:,}", 100 * trial.metrics["test/accuracy"])
    return [curves]
