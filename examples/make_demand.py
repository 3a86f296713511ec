"""Write `demand.csv`: a made-up year of daily sales in two shops."""

import csv
import datetime
import random

WEEK = (0.9, 0.8, 0.9, 1.0, 1.2, 1.5, 0.7)

if __name__ == "__main__":
    rng = random.Random(0)
    with open("demand.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["date", "shop", "sold"])
        for shop, size in (("harbour", 120), ("station", 400)):
            for day in range(365):
                date = datetime.date(2025, 1, 1) + datetime.timedelta(day)
                writer.writerow([date, shop, round(size * (1 + day / 700) * WEEK[date.weekday()] * rng.gauss(1, 0.06))])
