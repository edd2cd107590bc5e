"""What the scripted model says in each example: a part of a prompt, and the replies to it in order."""

import json

OVERVIEW = """\
print(penguins.species.value_counts().to_dict())
print({name: int(count) for name, count in penguins.isna().sum().items() if count})
print("rows with a gap:", penguins.isna().any(axis=1).sum())"""

BY_SPECIES = """\
bills = penguins.dropna(subset=["bill_length_mm", "bill_depth_mm"])
correlations = {"All": bills.bill_length_mm.corr(bills.bill_depth_mm)}

by_species = plt.figure(figsize=(6, 4)).subplots()
for species, birds in bills.groupby("species"):
    correlations[species] = birds.bill_length_mm.corr(birds.bill_depth_mm)
    by_species.scatter(birds.bill_length_mm, birds.bill_depth_mm, s=14, label=species)
by_species.set(xlabel="Bill length (mm)", ylabel="Bill depth (mm)")
by_species.legend()
print({group: f"{r:+.2f}" for group, r in correlations.items()})"""

FAULTY = "    return ordered[len(ordered) // 2]"
FIXED = """\
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return ordered[middle]
    return (ordered[middle - 1] + ordered[middle]) / 2"""

DRAFT = r"""import re

def seconds(text):
    units = {"h": 3600, "m": 60, "s": 1}
    return sum(int(count) * units[unit] for count, unit in re.findall(r"(\d+)([hms])", text))

print(seconds("1h30m"), seconds("45s"))"""

REVISED = r"""def seconds(text):
    match = re.fullmatch(r"(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?", text)
    if not text or not match:
        raise ValueError(f"not a duration: {text!r}")
    hours, minutes, rest = (int(part or 0) for part in match.groups())
    return 3600 * hours + 60 * minutes + rest

print(seconds("90m"), seconds("1h30m"))"""

AWKWARD = """\
for text in ["1.5h", "soon", "90m"]:
    try:
        print(text, "->", seconds(text))
    except ValueError as error:
        print(text, "->", error)"""

NOTES = {
    "Adult not sampled.": ["measurements"],
    "No blood sample obtained.": ["blood"],
    "No blood sample obtained for sexing.": ["blood", "sex"],
    "No delta15N data received from lab.": ["isotopes"],
    "Not enough blood for isotopes.": ["isotopes"],
    "Sexing primers did not amplify.": ["sex"],
    "Nest never observed with full clutch.": [],
}


def say(*paragraphs):
    return [[{"text": "\n\n".join(paragraphs)}]]


def fenced(**value):
    return f"```json\n{json.dumps(value, indent=2)}\n```"


def run(agent, code):
    return agent.mcp("run_code", {"code": code})


def explore_data(claude, codex):
    return {
        "what is missing?": run(claude, OVERVIEW)
        + say(
            "There are 344 penguins of three species: 152 Adelie, 124 Gentoo and 68 Chinstrap. Each row has the "
            "island, the year, the sex and four body measurements.",
            "Little is missing. Eleven birds have no `sex`, and two of those have no measurements either.",
        ),
        "longer bills look shallower": run(claude, BY_SPECIES)
        + say(
            "Only when the species are mixed. Over all birds the correlation is −0.24, but **within each species it "
            "is positive**: +0.39 for Adelie, +0.65 for Chinstrap and +0.64 for Gentoo.",
            "Gentoos have long, shallow bills and Adelies short, deep ones, which tilts the pooled cloud the other "
            "way. This is Simpson's paradox. The numbers are in `correlations`.",
        ),
    }


def fix_a_bug(claude, codex):
    path = "scratch-fix/stats.py"
    whole = f"def median(values):\n    ordered = sorted(values)\n{FAULTY}"
    return {
        "should be 2.5": claude.edit(path, FAULTY, FIXED)
        + say("With an even count, `median` returned the upper of the two middle values. It now returns their mean."),
        "standard library instead": claude.edit(path, whole, 'from statistics import median\n\n__all__ = ["median"]')
        + claude.shell('python -B -c "from stats import median; print(median([1, 2, 3, 4]))"')
        + say("`stats.median` is now `statistics.median`, and gives 2.5 for 1, 2, 3, 4."),
    }


def typed_extraction(claude, codex):
    notes = NOTES | {f"{a} {b}": NOTES[a] + NOTES[b] for a in NOTES for b in NOTES}
    # A longer note goes first, since it can start with a shorter one.
    return {
        f"report? {note}": say(fenced(incomplete_clutch="full clutch" in note, missing=notes[note]))
        for note in sorted(notes, key=len, reverse=True)
    }


def two_agents(claude, codex):
    findings = [
        '"1.5h" gives 18000, which is five hours.',
        'Text with no duration, such as "soon", gives 0.',
        '"90m" is accepted, although an hour has only 60 minutes.',
    ]
    return {
        "turns a duration": run(claude, DRAFT) + say("`seconds` is defined. It gives 5400 for `1h30m`, 45 for `45s`."),
        "awkward input": run(codex, AWKWARD)
        + say("It skips whatever it cannot read.", fenced(approved=False, findings=findings)),
        "Check each finding": run(claude, REVISED)
        + say(
            "The first two are real, and have one cause: `findall` skipped what it could not read. The whole text "
            "must now match, or `seconds` raises `ValueError`.",
            "The third is no fault. `90m` is an ordinary way to write a duration, and equals `1h30m`.",
        ),
        "Review it again": run(codex, AWKWARD)
        + say("Unreadable input now raises, and `90m` rightly gives 5400.", fenced(approved=True, findings=[])),
    }
