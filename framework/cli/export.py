"""`seqlab export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.cli.arguments import add_plugins
from framework.cli.output import number
from framework.core.errors import ConfigError
from framework.core.messages import say


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "examples:\n  seqlab export RUN shipped --int8\n  seqlab export RUN for_transformers --format hub"
    parser.add_argument("run", metavar="RUN", help="a run folder or a saved model")
    parser.add_argument("output", metavar="OUT", help="a new or empty folder")
    parser.add_argument(
        "--format",
        choices=("onnx", "ctranslate2", "hub"),
        default="onnx",
        help="ONNX (the default); CTranslate2, which translates fastest; or a folder for transformers",
    )
    parser.add_argument("--int8", action="store_true", help="quantize, and measure what that costs")
    add_plugins(parser)


def run(arguments: Namespace) -> None:
    from framework.core.plugins import load_plugins
    from framework.store.saved_model import SavedModel

    if arguments.int8 and arguments.format == "hub":
        raise ConfigError("--int8 is for --format onnx and --format ctranslate2.")
    load_plugins(arguments.plugins)
    saved, folder = SavedModel.open(arguments.run), Path(arguments.output).expanduser()
    if arguments.format == "hub":
        from framework.huggingface import publish

        architecture, difference = publish(saved, folder)
        print(f"largest difference  {difference:.2g}")
        say(f"Wrote {arguments.output}, a {architecture} for transformers.")
        return
    from framework.export import export_model

    say(f"Exporting {arguments.run}")
    export = export_model(saved, folder, arguments.int8, arguments.format)
    print(f"largest difference  {export.difference:.2g}{' before quantization' * arguments.int8}")
    if export.scores:
        name, before, after = export.scores
        print(f"{name}  {number(before)} in float32, {number(after)} in int8, a change of {after - before:+.2g}")
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    say(f"Wrote {arguments.output} ({size / 1e6:,.1f} MB). predict, evaluate and serve take it as they take a run.")
