"""Write reviews.csv and new_reviews.csv: made-up restaurant reviews, put together from phrases, to try seqlab on."""

import csv
import random

THINGS = ["soup", "rice", "bread", "service", "coffee", "dessert", "delivery", "fish"]
WORDS = {"good": ["great", "lovely", "fresh", "excellent"], "bad": ["awful", "cold", "stale", "terrible"]}
OPENINGS = ["", "We came on Sunday. ", "Second visit. ", "I ordered for two. ", "A friend sent me here. "]


def review(label: str, chance: random.Random) -> str:
    """The verdict is what follows "but", and "not" turns a word round. Counting words cannot see either."""
    other = "bad" if label == "good" else "good"
    first, second = chance.sample(THINGS, 2)
    verdict = chance.choice([chance.choice(WORDS[label])] * 2 + [f"not {chance.choice(WORDS[other])}"])
    aside = chance.choice(WORDS["good"] + WORDS["bad"])  # If it always differed, it would give the label away.
    return f"{chance.choice(OPENINGS)}The {first} was {aside}, but the {second} was {verdict}."


if __name__ == "__main__":
    chance = random.Random(0)
    labels = chance.choices(list(WORDS), k=800)
    with open("reviews.csv", "x", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("review", "label"), *((review(label, chance), label) for label in labels)])
    with open("new_reviews.csv", "x", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "review"), *((n, review(labels[n], chance)) for n in range(1, 6))])
