"""The served page, in a real browser against a real server."""

import base64
import csv
import io
import random
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import framework
from framework.serving.app import create_app
from framework.serving.requests import Limits
from framework.serving.server import Server, listening
from tests.training.recipes import QUICK

HOSTILE = "<img src=x onerror=document.title=1>"
EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def served(model, **limits):
    server = Server(create_app(model, Limits(**limits)))
    with listening("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def visit(tab, run_of):
    """Open the page of a recipe's model, or of any run, and return the model. It must load nothing from elsewhere."""
    with ExitStack() as stack:

        def open_page(run, **limits):
            model = framework.load(run_of(run) if isinstance(run, str) else run)
            tab.open(address := stack.enter_context(served(model, **limits)))
            stack.callback(check, address)
            return model

        def check(address):
            loaded = tab.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
            assert set(loaded) == {f"{address}answer"} and tab.driver.title.startswith("seqlab: Try")

        yield open_page


def answered(tab):
    text = tab.until(lambda: tab.find("#answer").text)
    tab.assert_fits()
    return text


def ask(tab, *values):
    """Put values into the first fields as a paste does, and press the button."""
    script = """const field = document.querySelectorAll("[data-entry]")[arguments[0]];
        field.value = arguments[1];
        field.dispatchEvent(new Event("input", {bubbles: true}))"""
    for number, value in enumerate(values):
        tab.run(script, number, value)
    tab.find("#predict").click()
    return answered(tab)


def drop(tab, *files):
    script = """const dataTransfer = new DataTransfer();
        for (const [name, content] of arguments[0]) {
          dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], name));
        }
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}))"""
    tab.run(script, [(str(file), base64.b64encode(Path(file).read_bytes()).decode()) for file in files])
    return answered(tab)


def downloaded(tab):
    folder = Path("downloads").absolute()
    tab.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
    tab.find("a[download]").click()
    return tab.until(lambda: (path := folder / "predictions.csv").exists() and path.read_bytes())


def shares(tab):
    return {name: float(text.strip("<>%")) / 100 for name, _, text in tab.rows(".shares")}


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    """A classifier of a text and two columns, whose names, labels and categories are Chinese or look like markup."""
    folder, chance = tmp_path_factory.mktemp("chinese"), random.Random(0)
    with open(folder / "rows.csv", "w", encoding="utf-8", newline="") as file:
        rows = [
            (f"味道很{word}，暗号{n}", n, chance.choice(["北京", HOSTILE]), label)
            for n in range(101)
            for word, label in [chance.choice([("好", "=好评"), ("差", "<b>差评")])]
        ]
        csv.writer(file).writerows([("评论", "价格", "城市<i>", "评价"), *rows])
    data = {"train": folder / "rows.csv", "text": "评论", "numeric": "价格", "categorical": "城市<i>", "label": "评价"}
    overrides = ["model=lstm", "data=table", "encoder.width=8", "trainer.max_steps=2", f"run_dir={folder / 'run'}"]
    return framework.train([*overrides, *QUICK, *(f"data.{key}={value}" for key, value in data.items())])


@pytest.mark.parametrize("kind", ["classify", "multilabel"])
def test_a_classifier_shows_each_class_with_its_percentage_and_any_notice(tab, visit, kind):
    model = visit(kind)
    for text in ("red cat", "小猫跑了"):
        ask(tab, text)
        (expected,) = model.predict(text)
        assert shares(tab) == pytest.approx(expected["probabilities"], abs=0.001)
        assert tab.texts("#answer .warning") == expected.get("notices", [])
        chosen = expected["prediction"]
        assert set(tab.texts(".chosen th")) == set(chosen if kind == "multilabel" else [chosen])
    assert expected["notices"] and all(name in tab.find("#purpose").text for name in expected["probabilities"])


def test_no_prediction_is_said_in_words(tab, visit):
    visit("classify")
    assert "The input is empty" in ask(tab, " ") and tab.texts(".answer") == ["No answer"] and not tab.texts(".chosen")


def test_columns_offer_their_categories_and_ranges_and_users_text_stays_text(tab, visit, chinese):
    model = visit(chinese)
    assert tab.texts("form label") == ["评论", "价格", "城市<i>"] and tab.texts("option")[1:] == [HOSTILE, "北京"]
    low, high = map(int, tab.find("form small").text.removeprefix("Usually ").split(" to "))
    assert 0 < low < 15 and 85 < high < 100
    assert "暗号" not in tab.driver.page_source
    tab.find("#examples button").click()
    assert "评价: " in answered(tab) and "味道" in tab.find("textarea").get_property("value")
    ask(tab, "很好", "1,224.5", HOSTILE)
    (expected,) = model.predict({"评论": "很好", "价格": 1224.5, "城市<i>": HOSTILE})
    assert shares(tab) == pytest.approx(expected["probabilities"], abs=0.001)
    assert ask(tab, "很好", "<i>贵") == '"<i>贵" in column "价格" is no number. Mend or empty the cell.'
    assert not tab.texts("b, i, img")


def test_a_dropped_file_comes_back_as_the_table_that_predict_writes(tab, visit, chinese, seqlab):
    visit(chinese)
    rows = [f"{n},北京,{'=1+1' if n else HOSTILE},{n}\n" for n in range(130)]
    Path("新.csv").write_text("".join(["编号,城市<i>,评论,价格\n", *rows]), encoding="gbk")
    assert "Predictions for 新.csv" in (text := drop(tab, "新.csv")) and "first 100 of 130" in text
    header, first, *others = tab.rows("#answer")
    assert header[:6] == ["编号", "城市<i>", "评论", "价格", "prediction", "probability"]
    assert first[2] == HOSTILE and len(others) == 99 and not tab.texts("b, i, img")
    seqlab("predict", chinese.dir, "-i", "新.csv", "-o", "expected.csv", "--probabilities")
    ours, expected = (
        list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))
        for content in (downloaded(tab), Path("expected.csv").read_bytes())
    )
    assert [row[:5] for row in ours] == [row[:5] for row in expected] and ours[0] == expected[0]
    assert [float(row[5]) for row in ours[1:]] == pytest.approx([float(row[5]) for row in expected[1:]], abs=1e-5)
    assert ours[2][2] == "'=1+1"


def test_a_number_is_predicted_from_an_example(tab, visit):
    model = visit("regress")
    tab.find("#examples button").click()
    name, number = answered(tab).split(": ")
    row = tab.run("return [...document.querySelectorAll('[data-entry]')].map(e => [e.dataset.entry, e.value])")
    assert name == "spend" and float(number) == pytest.approx(model.predict(dict(row))[0]["prediction"], rel=1e-3)


@pytest.mark.parametrize("kind", ["entities", "tag"])
def test_a_tagger_marks_the_sentence_and_has_a_legend(tab, visit, kind):
    model = visit(kind)
    for text in (f"🙂 red cat bird fish dog {HOSTILE}", "小猫 cat 和小狗 dog bird"):
        ask(tab, text)
        (expected,) = model.predict(text)
        pairs = zip(expected["words"], expected["tags"], strict=True)
        marks = [(e["text"], e["label"]) for e in expected["entities"]] if kind == "entities" else list(pairs)
        assert marks and tab.texts("mark") == [word + label for word, label in marks]
        assert {entry.split()[0] for entry in tab.texts(".legend li")} == {label for _, label in marks}
        tab.run("document.querySelectorAll('mark small').forEach(label => label.remove())")
        assert tab.texts(".marked") == [text] and not tab.texts("img")


def test_pasted_rows_are_read_as_a_file_is_and_each_step_has_its_range(tab, visit, seqlab, run_of):
    model = visit("forecast")
    days = [(f"2024/1/{day}", 1200 + 24 * (day % 7) if day < 17 else None) for day in range(1, 31)]
    rows = [f"{f'{sold:,}' if sold else ''}\t0\t{date}\t北京店" for date, sold in days]
    Path("rows.tsv").write_text(text := "\n".join(["sales\tpromotion\tdate\tshop", *rows]), encoding="utf-8")
    shown = ask(tab, text)
    steps = model.predict([{"shop": "北京店", "date": date, "promotion": 0, "sales": sold} for date, sold in days])
    header, *cells = tab.rows("#answer")
    assert header == ["date", "sales", "80% range"] and [row[0] for row in cells] == [step["time"] for step in steps]
    numbers = [float(text.replace(",", "")) for _, middle, ends in cells for text in (middle, *ends.split(" to "))]
    assert numbers == pytest.approx(
        [s[name]["sales"] for s in steps for name in ("prediction", "lower", "upper")], abs=1
    )
    assert "北京店" in shown and "is shorter than" in shown and "/input" not in shown and min(numbers) > 500
    history, forecast = (tab.find(f"path.line-{number}").rect for number in (1, 0))
    assert history["x"] + history["width"] < forecast["x"] and tab.texts(".tick")[-1] == "2024-01-30"
    seqlab("predict", run_of("forecast").dir, "-i", "rows.tsv", "-o", "expected.csv")
    ours, expected = (
        pd.read_csv(file).drop(columns="notices") for file in (io.BytesIO(downloaded(tab)), "expected.csv")
    )
    pd.testing.assert_frame_equal(ours, expected)
    assert ask(tab, "date\tsold\n2024-01-01\t3").startswith('The table has no column "shop". It has "date", "sold".')


def test_a_phones_photograph_is_shown_beside_what_the_model_sees(tab, visit):
    model = visit("images", body_bytes=300_000, pixels=2_000_000)
    photo, turned = Image.new("RGB", (2400, 1200), "red"), Image.Exif()
    photo.paste("blue", (0, 0, 1200, 1200))
    turned[0x0112] = 6  # The phone was held upright, so the left half is the top.
    photo.save(path := Path("照片.jpg").absolute(), exif=turned, comment=b"." * 60_000)
    path.write_bytes(path.read_bytes() + bytes(300_000))
    tab.find("form [type=file]").send_keys(str(path))
    assert "What the model sees: 16 by 16 pixels" in answered(tab)
    assert shares(tab) == pytest.approx(model.predict(path)[0]["probabilities"], abs=0.005)
    assert tab.until(tab.find("#preview").is_displayed)
    seen = Image.open(io.BytesIO(base64.b64decode(tab.find(".pictures img").get_attribute("src").split(",")[1])))
    assert seen.size == (16, 16) and seen.getpixel((8, 1))[2] > 200 < seen.getpixel((8, 14))[0]

    for name in ("a.png", "b.png"):
        Image.effect_noise((20, 20), 50).save(name)
    drop(tab, "a.png", "b.png")
    assert [row[::2] for row in tab.rows("#answer")[1:]] == [
        [name, model.predict(name)[0]["prediction"]] for name in ("a.png", "b.png")
    ]
    assert not tab.find("#preview").is_displayed()
    Path("large.png").write_bytes(bytes(400_000))
    assert drop(tab, "a.png", "large.png") == "That is too large. This server takes about 0.23 MB at a time."


@pytest.mark.parametrize("kind", ["translate", "language_model"])
def test_a_writer_shows_its_text_and_takes_search_options(tab, visit, kind):
    model = visit(kind)
    tab.find("summary").click()
    tab.find("#max_tokens").send_keys("6")
    tab.find("#n_best").send_keys("3")
    for text in ("red cat", "红色的 cat"):
        ask(tab, text)
        (expected,) = model.predict(text, n_best=3, max_tokens=6)
        assert [row[0] for row in tab.rows("#answer")[1:]] == [found["text"] for found in expected["hypotheses"]]
        prompt = text if kind == "language_model" else ""
        assert tab.texts(".text, .answer") == [
            prompt + expected["prediction"] if expected["prediction"] else "No answer"
        ]
    tab.find("#beam").send_keys("wide")
    assert ask(tab) == "Beam width should be a whole number."


def test_masks_are_filled_in(tab, visit):
    model = visit("pretrain")
    for text in ("red [MASK] runs", "小猫 [MASK]"):
        ask(tab, text)
        (expected,) = model.predict(text)
        assert tab.texts(".text") == [expected["prediction"]]
        assert list(shares(tab)) == [offer["token"] for offer in expected["candidates"][0]]
    assert "no [MASK]" in ask(tab, "red")


@pytest.mark.usefixtures("private_registry")
def test_a_plug_ins_kind_of_input_gets_a_plain_page(tab, visit):
    overrides = ["model=gru", "data=tones", "encoder.width=8", "trainer.max_steps=1", *QUICK]
    model = visit(framework.train([*overrides, f"plugins=[{EXAMPLES / 'sound_input.py'}]"]))
    ask(tab, str([0.5, -0.5] * 200))
    assert shares(tab) == pytest.approx(model.predict([[0.5, -0.5] * 200])[0]["probabilities"], abs=0.001)
    assert ask(tab, "a.wav") == "The input should be JSON, such as [0.5, 1, 2]."


def test_by_keyboard_it_says_that_it_is_busy_and_no_answer_outlives_its_input(tab, run_of):
    from selenium.webdriver import ActionChains, Keys

    model, begun, go_on, done = framework.load(run_of("classify")), *(threading.Event() for _ in range(3))
    answer = model.answer

    def held(*arguments):
        begun.set()
        go_on.wait(60)
        try:
            return answer(*arguments)
        finally:
            done.set()

    def press(*keys):
        ActionChains(tab.driver).send_keys(*keys).perform()

    model.answer = held
    with served(model) as address:
        tab.open(address)
        press(*[Keys.TAB] * (len(tab.texts("#examples button")) + 1), "red", Keys.TAB, Keys.ENTER)
        assert begun.wait(60) and tab.find("#status").text == "Working…"
        tab.find("textarea").send_keys(" cat")
        go_on.set()
        assert done.wait(60) and tab.driver.execute_async_script("fetch('health').then(() => arguments[0](true))")
        assert tab.texts("#answer, #status") == ["", ""]
        tab.find("textarea").send_keys(Keys.CONTROL, Keys.ENTER)
        answered(tab)
        assert shares(tab) == pytest.approx(model.predict("red cat")[0]["probabilities"], abs=0.001)
        press("s")
        assert tab.texts("#answer, #status") == ["", ""]
    assert ask(tab) == "The server does not answer. It may have been stopped."
