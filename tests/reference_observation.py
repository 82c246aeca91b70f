"""Each part of the observation, worked out afresh from a reference match's events."""

from reference import ON_DOUBLE, tile_of


def _most_tiles_held(events, seat, suit):
    """The bound that the table can put on a seat's tiles of a suit, or None."""
    bound, just_drew = None, False
    for event in events:
        if event.seat != seat:
            continue
        if event.kind != "play" and suit in event.open_pips:
            bound = 0
        if bound is not None and event.kind == "draw":
            bound += 1
        if bound is not None and event.kind == "play" and (just_drew or suit in event.piece):
            bound -= 1
        just_drew = event.kind == "draw"
    return bound


def _history(events, seat, players):
    rows = []
    for event in events:
        kind = {"play": 1, "draw": 2, "pass": 3}[event.kind]
        halves = event.piece[:2] if kind == 1 else (0, 0)
        if kind == 1 and ON_DOUBLE in event.piece:
            kind = 4
        rows.append([kind, (event.seat - seat) % players, *halves])
    return rows


def expected_parts(match, seat):
    """Nested lists by part name. `history` has no padding."""
    rules, played = match.rules, match.round
    suits = range(rules.max_pip + 1)
    tiles = [(high, low) for high in suits for low in range(high + 1)]
    seats = [(seat + step) % rules.players for step in range(rules.players)]
    scores = [match.scores[played.side_of(other)] for other in seats[: len(match.scores)]]
    plays = [event for event in played.events if event.kind == "play"]
    laid = [{tile_of(play.piece) for play in plays if play.seat == other} for other in seats]
    opened = [(play.seat, play.piece[1]) for play in plays]
    opened += [(play.seat, play.piece[0]) for play in plays[:1]]
    bounds = [[_most_tiles_held(played.events, other, suit) for suit in suits] for other in seats]
    forced = played.forced_tile if plays else None
    ends = played.layout.all_ends()
    counting = {
        "double_ends": [
            sum(end.pip == suit and end.kind != "plain" for end in ends) for suit in suits
        ],
        "counting_doubles": [suit in played.layout.pips_at("long") for suit in suits],
        "count": [played.layout.count()],
    }
    return (counting if rules.count_ends else {}) | {
        "hand": [tile in played.hands[seat] for tile in tiles],
        "laid": [[tile in own for tile in tiles] for own in laid],
        "ends": [sum(end.pip == suit for end in ends) for suit in suits],
        "spinner": [suit == played.layout.spinner for suit in suits],
        "absent_doubles": [
            forced is not None and (forced[0] != forced[1] or suit > forced[0]) for suit in suits
        ],
        "voids": [[bound == 0 for bound in row] for row in bounds],
        "suit_caps": [[bound or 0 for bound in row] for row in bounds],
        "left_open": [[opened.count((other, suit)) for suit in suits] for other in seats],
        "hand_sizes": [len(played.hands[other]) for other in seats],
        "leader": [other == played.leader for other in seats],
        "turn": [other == played.turn and not match.is_over for other in seats],
        "scores": [min(100 * score // rules.target, 100) for score in scores],
        "points_to_win": [min(max(rules.target - score, 0), 127) for score in scores],
        "boneyard_size": [len(played.boneyard)],
        "history": _history(played.events, seat, rules.players),
    }
