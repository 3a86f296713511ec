"""What the fork server imports, so that no process forked from it has to."""

import gc
import importlib

for name in (
    "pytest sacrebleu pydantic.type_adapter pydantic.fields platformdirs torch._dynamo torch.profiler "
    "framework.training.worker framework.config.application framework.cli.resume framework.cli.compare"
).split():
    importlib.import_module(name)

gc.freeze()  # Otherwise each process's first collection copies all these pages.
