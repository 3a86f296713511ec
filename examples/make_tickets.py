"""Write tickets.csv: made-up support tickets, put together from phrases, with no tag, one or several."""

import csv
import random

# For each tag, the share of tickets that have it, and what they say.
TAGS = {
    "billing": (0.35, ["I was charged twice", "the invoice is wrong", "my card was declined", "the price went up"]),
    "delivery": (0.3, ["my parcel is late", "the box went to the wrong address", "the courier never came"]),
    "login": (0.15, ["I cannot sign in", "my password is not accepted", "my account is locked"]),
    "refund": (0.08, ["I want my money back", "please refund the order", "I am returning the parcel"]),
    "privacy": (0.03, ["please delete my data", "who can see my address", "stop tracking my account"]),
    "safety": (0.02, ["the charger caught fire", "the battery is smoking"]),
}
ASIDES = ["I ordered last week", "the invoice came today", "I like the new app", "my account is old", "this is urgent"]


def ticket(chance: random.Random) -> tuple[str, str]:
    """A text and its tags. The asides share words with the tags' phrases, and now and then a tag is forgotten."""
    tags = [tag for tag, (share, _) in TAGS.items() if chance.random() < share]
    phrases = [chance.choice(TAGS[tag][1]) for tag in tags] + chance.sample(ASIDES, chance.randint(1, 2))
    chance.shuffle(phrases)
    return f"Hello, {', and '.join(phrases)}.", ";".join(tag for tag in tags if chance.random() > 0.05)


if __name__ == "__main__":
    chance = random.Random(0)
    with open("tickets.csv", "x", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "tags"), *(ticket(chance) for _ in range(600))])
