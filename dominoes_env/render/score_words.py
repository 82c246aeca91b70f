"""Explains a score in the words that the game's own players use."""

from dominoes_env.rules import COUNT_POINTS, Rules

_NUMBERS = [
    "no",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
]
_GAMES = {"fives": "All Fives", "british": "Fives and Threes"}
_BONUSES = {
    "all_pass": "all-pass bonus",
    "opening_pass": "opening-pass bonus",
    "capicua": "capicua",
}
_BONUSES_BY_GAME = {
    "dominican": {"all_pass": "pase corrido", "opening_pass": "salida", "capicua": "capicúa"}
}


def game_name(rules: Rules) -> str:
    return _GAMES.get(rules.variant, rules.variant.capitalize())


def bonus_name(rules: Rules, bonus: str) -> str:
    """Return what the game calls the bonus that the rule of this name pays."""
    return _BONUSES_BY_GAME.get(rules.variant, _BONUSES)[bonus]


def explain_count(rules: Rules, count: int) -> str:
    """Say how a count makes its points, as in "15: five threes and three fives, 8".

    A count that scores itself, or nothing, needs no words.
    """
    points = rules.points_by_count[count]
    if points in (0, count):
        return ""
    parts = [
        f"{_NUMBERS[count // divisor]} {_NUMBERS[divisor]}{'' if count == divisor else 's'}"
        for divisor in sorted(COUNT_POINTS[rules.count_points])
        if count % divisor == 0
    ]
    return f"{count}: {' and '.join(parts)}, {points}"


def explain_loss(rules: Rules) -> str:
    """Say why an award was lost."""
    if rules.finish == "exact":
        return f"bust, as that would pass {rules.target}"
    return f"not paid, as {rules.target} can be reached only at a round's end"
