"""Skills with a vague description and a telling body, and prompts that need them."""

import random

TOPICS = {
    "pptx": "slides deck presentation powerpoint keynote speaker pitch",
    "xlsx": "spreadsheet excel workbook pivot formulas cells worksheet",
    "pantry": "recipe cooking ingredients dinner oven baking meal",
    "voyage": "flight hotel itinerary airport trip luggage travel",
    "ledger": "invoice billing receipts expenses payment accounting refund",
    "greens": "garden seedlings compost soil watering pruning plants",
    "tempo": "chords melody guitar song harmony lyrics piano",
    "stride": "workout exercise marathon fitness stretching cardio gym",
    "clause": "contract lawyer liability agreement lawsuit legal attorney",
    "lens": "photo camera exposure portrait aperture shutter photography",
}
_FRAMES = (
    "I need the {} and {} with {} by {}",
    "can you do {} {} for {} before {}",
    "help me with {}, {} and {} on {}",
    "{} then {} then {}, due {}",
    "we want some {} about {} and {} for {}",
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "tonight", "noon", "tomorrow")


def body(name):
    words = TOPICS[name].split()
    return f"Work on {', '.join(words)}.\n\nStart from the {words[0]} and the {words[1]}, and check the {words[2]}."


def vague(name):
    """One shared word is too few for the stand-in to pick it."""
    return f"Helps with {TOPICS[name].split()[0]}."


def clear(name):
    return f"For {', '.join(TOPICS[name].split())}."


def prompts(name, count, seed=0):
    chance = random.Random(f"{name} {seed}")
    subject, *words = TOPICS[name].split()
    frames = chance.sample([(frame, day) for frame in _FRAMES for day in _DAYS], count)
    return [frame.format(subject, *chance.sample(words, 2), day) for frame, day in frames]
