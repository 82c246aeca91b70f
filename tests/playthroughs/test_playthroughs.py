"""What a learner sees and earns stays as recorded for this `ENV_VERSION`."""

import pytest

from helpers import on_every_table
from playthroughs.record import FOLDER, playthrough, record


@on_every_table
def test_the_table_plays_as_recorded(rules):
    path = FOLDER / f"{rules.table_name}.txt"
    assert path.exists(), "record this version with: python tests/playthroughs/record.py"
    expected = path.read_text().splitlines()
    assert playthrough(rules).splitlines() == expected, "if this is meant, raise ENV_VERSION"


def test_recording_again_cannot_hide_a_change(tmp_path):
    earlier = tmp_path / "express-2.txt"
    earlier.write_text("as it once was")
    with pytest.raises(SystemExit, match="raise ENV_VERSION"):
        record(tmp_path)
    assert list(tmp_path.iterdir()) == [earlier]
    assert earlier.read_text() == "as it once was"
