"""What a learner sees and earns stays as recorded for this `ENV_VERSION`."""

import pytest

from playthroughs.record import FOLDER, RECORDED, playthrough, record


@pytest.mark.parametrize(("name", "rules"), RECORDED.items(), ids=RECORDED)
def test_the_table_plays_as_recorded(name, rules):
    path = FOLDER / f"{name}.txt"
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
