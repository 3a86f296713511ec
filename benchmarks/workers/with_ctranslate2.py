"""CTranslate2, called directly on tokens that are ready cut."""

import ctranslate2

from benchmarks.workers.meter import Meter


def main(meter: Meter) -> None:
    translator = ctranslate2.Translator(meter.job["model"], meter.device.type)

    def translate(lines: list[str], beam: int) -> list[str]:
        sources = [line.split() for line in lines]
        # Without a limit, an output that repeats itself runs past the model's last position, which is an error.
        limit = min(2 * max(map(len, sources)) + 10, meter.job["max_tokens"])
        results = translator.translate_batch(
            sources, beam_size=beam, max_batch_size=meter.job["batch"], max_decoding_length=limit, disable_unk=True
        )
        return [" ".join(result.hypotheses[0]) for result in results]

    meter.search(translate)


if __name__ == "__main__":
    main(Meter())
