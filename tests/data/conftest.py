import pytest


@pytest.fixture(scope="session")
def named_reader():
    """The reader of a named set, as its file in `conf/data` configures it."""
    from framework.config.composition import plan
    from framework.tasks import build_task

    def build(name, data_dir):
        model = (
            "seq2seq" if name == "multi30k" or name.startswith("tatoeba") else "bert" if name == "wikitext" else "lstm"
        )
        return build_task(plan([f"data={name}", f"model={model}", f"data_dir={data_dir}"]).config).reader

    return build
