"""Rules that mix the house rules for scoring, so that each is sure to be shown."""

from dominoes_env import ALL_TABLES, Rules

MIXES = [
    Rules.preset("fives", spinner=False, capicua=20, all_pass=15, target=90),
    Rules.preset("fives", 4, True, drawing=False, hand_size=7, all_pass=10, blocked="blocker"),
    Rules.preset("fives", 3, first_leader="highest_double", hand_size=2, target=30),
    Rules.preset("latin", capicua=25, all_pass=25, blocked="blocker", round_to=10),
    Rules.preset("latin", 2, all_pass=20, target=40),
    Rules.preset("cuban", count_ends=True, spinner=True, round_to=3, target=60),
    Rules.preset("draw", count_ends=True, all_pass=5, blocked="lightest_seat", max_pip=4),
    Rules.preset("express", 3, count_ends=True, capicua=7, all_pass=1, round_to=2),
    Rules.preset("fives", 4, True, drawing=False, block_points="difference", target=60),
]
SHORT_MATCHES = [rules.replace(max_rounds=3) for rules in (*ALL_TABLES.values(), *MIXES)]
