"""CTranslate2, called directly on tokens that are ready cut."""

import ctranslate2

from benchmarks.workers.meter import Meter


def main(meter: Meter) -> None:
    translator = ctranslate2.Translator(meter.job["model"], meter.device.type)

    def translate(lines: list[str], beam: int) -> list[str]:
        results = translator.translate_batch(
            [line.split() for line in lines], beam_size=beam, max_batch_size=meter.job["batch"], disable_unk=True
        )
        return [" ".join(result.hypotheses[0]) for result in results]

    meter.search(translate)


if __name__ == "__main__":
    main(Meter())
