"""`seqlab import`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import quote

from framework.core.messages import say


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "example:\n  seqlab import google-bert/bert-base-uncased bert\n"
        '  seqlab predict bert "Paris is the [MASK] of France."\n'
        "  seqlab import openai-community/gpt2 gpt2\n"
        '  seqlab predict gpt2 "Once upon a time"\n\n'
        "To fine-tune, no import is needed: `seqlab train init=NAME` takes the same names and folders."
    )
    parser.add_argument("source", metavar="NAME", help="a model's name on the Hugging Face hub, or its folder")
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder for the saved model")


def run(arguments: Namespace) -> None:
    from framework.huggingface import import_model
    from framework.store.saved_model import SavedModel

    folder = Path(arguments.folder).expanduser()
    import_model(arguments.source, folder)
    task = SavedModel.open(folder).config["task"]["name"]
    say(f"Saved in {folder}, as a model for task {task}. Next:")
    say(f"  seqlab predict {quote(str(folder))} INPUT")
    say(f"  seqlab train data=DATA {quote(f'init={folder}')}")
